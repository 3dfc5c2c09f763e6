//! Runs `dumpcap` or `tcpdump` as a child, so that this program needs no library and no privilege.
//! No shell takes part: an interface's name and the filter are each one argument.

use std::io::{self, ErrorKind, Read};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail};

use super::stream::{self, Stream};
use crate::worker::POLL;

/// A capturer that has neither written its header nor failed by now is taken to be at work.
const LONGEST_START: Duration = Duration::from_secs(5);
/// One that has not ended this long after it was asked to is killed.
const LONGEST_STOP: Duration = Duration::from_secs(3);
/// The end of what it says on standard error that is kept, in bytes.
const KEPT_WORDS: usize = 4_096;
/// More than a datagram that crosses a network. Each packet takes this much of the system's buffer.
const SNAP_BYTES: &str = "2048";
/// DNS, DHCP, NTP, NetBIOS, QUIC for the web, SSDP, mDNS and LLMNR: no game's own, and often private.
const OTHERS_PORTS: &str = "53 or 67 or 68 or 123 or 137 or 138 or 443 or 1900 or 5353 or 5355";
/// Later IP fragments and ICMP errors have no port to be chosen by. Without the former, a large
/// datagram would count as lost.
const PORTLESS: &str = "(ip[6:2] & 0x1fff != 0) or (ip6 and ip6[6] == 44) \
                        or (icmp and (icmp[0] == 3 or icmp[0] == 11)) or (icmp6 and ip6[40] < 4)";

/// Each one's name, where its installer puts it if that is not on the path, and its own flags. Both
/// get 32 MiB of buffer.
const PROGRAMS: [(&str, &[&str], &[&str]); 2] = [
    (
        "dumpcap",
        &[
            r"C:\Program Files\Wireshark\dumpcap.exe",
            "/Applications/Wireshark.app/Contents/MacOS/dumpcap",
        ],
        &["-q", "-B", "32", "-f"],
    ),
    ("tcpdump", &["/usr/sbin/tcpdump"], &["-n", "-U", "--immediate-mode", "-B", "32768"]),
];

const INSTALL: &str = if cfg!(windows) {
    "install Wireshark with Npcap"
} else if cfg!(target_os = "macos") {
    "install Wireshark with its ChmodBPF package"
} else {
    "install one, as with `sudo apt install tcpdump`"
};
const GRANT: &str = if cfg!(windows) {
    "install Npcap, without restricting it to administrators"
} else if cfg!(target_os = "macos") {
    "install Wireshark's ChmodBPF package, or run `sudo tcpdump -U -w - udp | tickscope watch -`"
} else {
    "join the group `wireshark`, or grant `sudo setcap cap_net_raw+ep $(which tcpdump)`, or run \
     `sudo tcpdump -i any -U -w - udp | tickscope watch -`"
};

/// What to capture, in the language of libpcap.
pub fn filter(port: Option<u16>, tcp: bool) -> String {
    match port {
        Some(port) => format!("port {port} or {PORTLESS}"),
        None if tcp => {
            format!("(udp and not port ({OTHERS_PORTS})) or (tcp and not port 22) or {PORTLESS}")
        }
        None => format!("(udp and not port ({OTHERS_PORTS})) or {PORTLESS}"),
    }
}

/// A running capturer. Dropping it ends it.
pub struct Capturer {
    pub name: &'static str,
    child: Child,
    words: Option<JoinHandle<String>>,
    asked_to_stop: Option<Instant>,
}

impl Capturer {
    /// Starts the first that is installed and can capture.
    pub fn start(interface: Option<&str>, filter: &str) -> Result<(Self, Stream)> {
        // Only Linux can listen on all interfaces at once. Elsewhere each has its own default.
        let interface = interface.or(cfg!(target_os = "linux").then_some("any"));
        let mut failures = Vec::new();
        for (name, places, flags) in PROGRAMS {
            let spawn = |program: &&str| {
                let mut command = Command::new(program);
                command.args(interface.into_iter().flat_map(|interface| ["-i", interface]));
                command.args(["-p", "-s", SNAP_BYTES, "-w", "-"]).args(flags).arg(filter);
                Self::spawn(name, command)
            };
            let is_found = |tried: &io::Result<_>| {
                !tried.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
            };
            match [name].iter().chain(places).map(spawn).find(is_found) {
                Some(Ok((mut capturer, mut stream))) => {
                    if !stream.has_ended(LONGEST_START).unwrap_or(false) {
                        return Ok((capturer, stream));
                    }
                    failures.push(format!("{name} cannot capture ({})", capturer.last_words()));
                }
                Some(Err(error)) => failures.push(format!("{name} cannot be run ({error})")),
                None => {}
            }
        }
        let failures = failures.join(", and ");
        let is_refusal =
            ["permi", "npcap", "denied"].map(|it| failures.to_lowercase().contains(it));
        if failures.is_empty() {
            bail!("watch captures through dumpcap or tcpdump, and neither is there: {INSTALL}");
        } else if is_refusal.contains(&true) {
            bail!("{failures}. To let it, {GRANT}");
        }
        bail!("{failures}. `dumpcap -D` or `tcpdump -D` lists the interfaces for -i")
    }

    fn spawn(name: &'static str, mut command: Command) -> io::Result<(Self, Stream)> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Control-C is for this program, which then ends the capturer in good order.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut capturer = Self { name, child: command.spawn()?, words: None, asked_to_stop: None };
        let pipes = capturer.child.stdout.take().zip(capturer.child.stderr.take());
        let (packets, words) = pipes.expect("both were asked for");
        capturer.words = Some(thread::Builder::new().spawn(|| last_of(words))?);
        Ok((capturer, Stream::of(packets, stream::FOR_CAPTURER)?))
    }

    /// Asks it to end, and says whether it is still worth waiting for.
    pub fn stop(&mut self) -> bool {
        if self.asked_to_stop.is_none() && matches!(self.child.try_wait(), Ok(None)) {
            terminate(&mut self.child);
        }
        self.asked_to_stop.get_or_insert_with(Instant::now).elapsed() < LONGEST_STOP
    }

    /// Ends it. Gives a warning if it dropped packets, and an error if it `has_died`.
    pub fn end(mut self, has_died: bool) -> (Option<String>, Option<Error>) {
        let (name, words) = (self.name, self.words());
        let dropped = words.lines().filter_map(|line| {
            line.strip_suffix(" dropped by kernel")?.split(' ').next()?.parse::<u64>().ok()
        });
        let dropped = Some(dropped.sum::<u64>()).filter(|&count| count > 0);
        let status = self.child.wait().map_or_else(|error| error.to_string(), |it| it.to_string());
        let last = words.lines().last().map(|line| format!("; its last words: {line}"));
        (
            dropped.map(|count| format!("{name} dropped {count} packets, which look like loss")),
            has_died
                .then(|| anyhow!("{name} stopped early ({status}){}", last.unwrap_or_default())),
        )
    }

    /// The line in which it says why it failed.
    fn last_words(&mut self) -> String {
        let words = self.words();
        let own = words.lines().find_map(|line| line.strip_prefix(self.name)?.strip_prefix(": "));
        own.or(words.lines().last()).unwrap_or("it says nothing").trim().to_owned()
    }

    /// Ends it, and gives what it said.
    fn words(&mut self) -> String {
        while self.stop() && matches!(self.child.try_wait(), Ok(None)) {
            thread::sleep(POLL);
        }
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
        // A wrapper script's own child may keep the pipe open.
        let began = Instant::now();
        while self.words.as_ref().is_some_and(|it| !it.is_finished())
            && began.elapsed() < LONGEST_STOP
        {
            thread::sleep(POLL);
        }
        self.words
            .take()
            .filter(JoinHandle::is_finished)
            .and_then(|it| it.join().ok())
            .unwrap_or_default()
    }
}

impl Drop for Capturer {
    fn drop(&mut self) {
        self.words();
    }
}

fn last_of(mut pipe: impl Read) -> String {
    let (mut kept, mut buffer) = (Vec::new(), [0; KEPT_WORDS]);
    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(KEPT_WORDS));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// A capturer that is asked to end writes out what it holds, and counts what it dropped.
#[cfg(unix)]
#[allow(unsafe_code)]
fn terminate(child: &mut Child) {
    // SAFETY: `kill` touches no memory. The child has not been waited for, so the group that it
    // leads is still its own.
    unsafe { libc::kill(-(child.id() as libc::pid_t), libc::SIGTERM) };
}

#[cfg(not(unix))]
fn terminate(child: &mut Child) {
    let _ = child.kill();
}
