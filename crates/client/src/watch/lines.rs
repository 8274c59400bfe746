//! The lines of a body that may be quiet for minutes. Between lines it holds no buffer.

use bytes::{Buf, Bytes};
use http_body_util::BodyExt;
use hyper::body::Body;

pub struct Lines<B> {
    body: B,
    /// The start of a line that a later frame will end. The client bounds its length.
    begun: Vec<u8>,
    unread: Bytes,
}

impl<B: Body<Data = Bytes> + Unpin> Lines<B> {
    pub fn new(body: B) -> Self {
        Self { body, begun: Vec::new(), unread: Bytes::new() }
    }

    /// Blank lines are left out, and so is a last one that has no end. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Result<Option<Bytes>, B::Error> {
        loop {
            let Some(end) = memchr::memchr(b'\n', &self.unread) else {
                // Even an empty slice would keep the connection's buffer alive.
                self.begun.extend_from_slice(&std::mem::take(&mut self.unread));
                let Some(frame) = self.body.frame().await.transpose()? else { return Ok(None) };
                self.unread = frame.into_data().unwrap_or_default();
                continue;
            };
            let mut line = self.unread.split_to(end);
            self.unread.advance(1);
            if !self.begun.is_empty() {
                self.begun.extend_from_slice(&line);
                line = std::mem::take(&mut self.begun).into();
            }
            if !line.trim_ascii().is_empty() {
                return Ok(Some(line));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use http_body_util::StreamBody;
    use hyper::body::Frame;

    use super::*;

    #[tokio::test]
    async fn the_lines_are_the_same_however_the_frames_fall() {
        let text = b"one\n\ntwo words\n \r\nthree\nunfinished";
        for size in 1..=text.len() {
            let frames = text.chunks(size).map(|chunk| Ok::<_, Infallible>(Frame::data(Bytes::from_static(chunk))));
            let (mut lines, mut found) = (Lines::new(StreamBody::new(futures::stream::iter(frames))), Vec::new());
            while let Ok(Some(line)) = lines.next().await {
                found.push(line);
            }
            assert_eq!(found, ["one", "two words", "three"], "in frames of {size}");
        }
    }
}
