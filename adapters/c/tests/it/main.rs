//! What must stay in step with the sources, and can be checked with Rust alone. The programs in C,
//! C++ and C# are built and run by `.ci/checks/engines.sh`.

use std::fs;
use std::path::Path;

fn read(path: &str) -> String {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    text.replace("\r\n", "\n")
}

#[test]
fn the_code_in_the_manual_is_that_of_the_examples() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (language, examples) in [
        ("c", &["examples/hello.c", "examples/enet/tap.c", "tests/api.c"][..]),
        ("cpp", &["examples/cpp/main.cpp", "tests/guards.cpp"]),
        ("csharp", &["examples/csharp/Game.cs"]),
    ] {
        let (page, fence) =
            (read(&format!("../../docs/{language}.md")), format!("```{language}\n"));
        assert!(page.contains(&fence), "docs/{language}.md has no code");
        for block in page.split(&fence).skip(1).filter_map(|rest| rest.split("```").next()) {
            let is_in = |example: &&str| words(&read(example)).contains(&words(block));
            assert!(examples.iter().any(is_in), "this is in no example:\n{block}");
        }
    }
}

#[test]
fn the_binding_declares_every_call_of_the_header() {
    let (header, binding) = (read("include/tickscope.h"), read("csharp/Native.cs"));
    let declarations = header.lines().filter(|line| !line.trim_start().starts_with("//"));
    let calls =
        declarations.filter_map(|line| line.get(line.find("tickscope_")?..=line.find('(')?));
    let (declared, missing): (Vec<_>, Vec<_>) = calls.partition(|call| binding.contains(call));
    assert_eq!(missing, [""; 0]);
    assert_eq!(declared.len(), binding.matches("static extern").count());
}

#[test]
fn pkg_config_gives_the_crates_version() {
    assert!(read("tickscope.pc").contains(concat!("\nVersion: ", env!("CARGO_PKG_VERSION"), "\n")));
}
