//! Checks the lines of a watch as they pass, without parsing or keeping them.

use chandler_core::object::{Cause, Failure};

/// How an API server begins ADDED, MODIFIED and DELETED, whose objects kube hands straight to our own reader.
const OBJECT_EVENTS: [[u8; 10]; 3] = [*br#"{"type":"A"#, *br#"{"type":"M"#, *br#"{"type":"D"#];
/// kube buffers any other line outside the parse budget, at up to a hundred times the size of its text.
const MAX_OTHER_BYTES: usize = 1 << 20;

/// What has come of the current line.
#[derive(Default)]
pub struct Line {
    bytes: usize,
    start: [u8; 10],
    open_braces: usize,
    in_string: bool,
    escaped: bool,
}

impl Line {
    /// `data` may end within a line, and may hold several.
    pub fn check(&mut self, data: &[u8], max_bytes: usize) -> Result<(), Failure> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', data) {
            self.extend(&data[start..end], max_bytes)?;
            // kube would skip such a line, and go on with the next.
            if std::mem::take(self).open_braces > 0 {
                return Err(Failure::new(Cause::Undecodable, "an event of a watch is cut short"));
            }
            start = end + 1;
        }
        self.extend(&data[start..], max_bytes)
    }

    fn extend(&mut self, part: &[u8], max_bytes: usize) -> Result<(), Failure> {
        self.start.iter_mut().skip(self.bytes).zip(part).for_each(|(slot, byte)| *slot = *byte);
        self.bytes += part.len();
        let max_bytes = if OBJECT_EVENTS.contains(&self.start) { max_bytes } else { max_bytes.min(MAX_OTHER_BYTES) };
        if self.bytes > max_bytes {
            return Err(Failure::too_large("an event of a watch", max_bytes));
        }
        for byte in part {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.escaped = *byte == b'\\',
                b'{' => self.open_braces += 1,
                b'}' => self.open_braces = self.open_braces.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVENT: &[u8] = br#"{"type":"DELETED","object":{"a":{"b":"}}\"}}{","c":"\\"},"d":[{}]}}"#;

    #[test]
    fn an_event_passes_wherever_its_frames_end_and_fails_wherever_it_is_cut_short() {
        for at in 1..EVENT.len() {
            let (head, tail) = EVENT.split_at(at);
            let mut line = Line::default();
            for frame in [head, tail, b"\r\n\n", head] {
                assert_eq!(line.check(frame, EVENT.len() + 1), Ok(()), "{at}");
            }
            assert_eq!(line.check(b"\n", EVENT.len()).unwrap_err().cause, Cause::Undecodable, "{at}");
        }
    }

    #[test]
    fn a_large_event_passes_although_its_type_comes_in_two_frames() {
        let mut line = Line::default();
        for frame in [&EVENT[..4], &EVENT[4..], &vec![b' '; MAX_OTHER_BYTES], b"\n"] {
            assert_eq!(line.check(frame, 2 * MAX_OTHER_BYTES), Ok(()));
        }
    }
}
