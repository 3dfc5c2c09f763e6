//! The line that is being typed, with its history and completion.

#[derive(Debug, Default)]
pub struct Editor {
    line: String,
    history: Vec<String>,
    /// The place in `history` that the arrows have reached.
    recalled: Option<usize>,
}

impl Editor {
    pub fn line(&self) -> &str {
        &self.line
    }

    /// A line begins with a letter. That drops what the console's own key types, which differs with
    /// the keyboard, and comes before or after the key by platform.
    pub fn push(&mut self, character: char) {
        if !self.line.is_empty() || character.is_ascii_alphabetic() {
            self.line.push(character);
        }
    }

    pub fn clear(&mut self) {
        self.recall(None);
    }

    pub fn backspace(&mut self) {
        self.line.pop();
    }

    /// Ends the line, and gives it unless it is blank.
    pub fn enter(&mut self) -> Option<String> {
        self.recalled = None;
        let line = std::mem::take(&mut self.line);
        (!line.trim().is_empty()).then(|| {
            self.history.retain(|earlier| *earlier != line);
            self.history.push(line.clone());
            line
        })
    }

    pub fn recall_older(&mut self) {
        self.recall(Some(self.recalled.unwrap_or(self.history.len()).saturating_sub(1)));
    }

    pub fn recall_newer(&mut self) {
        self.recall(self.recalled.map(|place| place + 1));
    }

    fn recall(&mut self, place: Option<usize>) {
        self.recalled = place.filter(|&place| place < self.history.len());
        self.line = self.recalled.map(|place| self.history[place].clone()).unwrap_or_default();
    }

    /// Types as much as all of `completions` share, and a space after the only one.
    pub fn complete(&mut self, completions: &[String]) {
        let Some((first, others)) = completions.split_first() else { return };
        let mut shared = first.clone();
        while !others.iter().all(|other| other.starts_with(&shared)) {
            shared.pop();
        }
        self.line = if others.is_empty() { shared + " " } else { shared };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completion_goes_as_far_as_is_certain() {
        let mut editor = Editor::default();
        editor.complete(&["cl_interp".into(), "cl_interp_ratio".into(), "cl_input".into()]);
        assert_eq!(editor.line(), "cl_in");
        editor.complete(&[]);
        assert_eq!(editor.line(), "cl_in");
        editor.complete(&["cl_interp_ratio".into()]);
        assert_eq!(editor.line(), "cl_interp_ratio ");
    }

    #[test]
    fn the_key_that_opens_the_console_types_nothing() {
        let mut editor = Editor::default();
        "`²rate `".chars().for_each(|character| editor.push(character));
        assert_eq!(editor.line(), "rate `");
    }

    #[test]
    fn the_arrows_walk_the_history() {
        let mut editor = Editor::default();
        editor.recall_older();
        for line in ["a", "b", " ", "a"] {
            line.chars().for_each(|character| editor.push(character));
            editor.enter();
        }
        let (older, newer) = (Editor::recall_older, Editor::recall_newer);
        let lines = [older, older, older, newer, newer].map(|step| {
            step(&mut editor);
            editor.line().to_owned()
        });
        assert_eq!(lines, ["a", "b", "b", "a", ""]);
    }
}
