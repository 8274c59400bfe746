//! The hours in which a stage may begin on a cluster.

use chandler_api::{Day, RolloutWindow};
use jiff::{SignedDuration, Timestamp, ToSpan, civil::Date, tz::TimeZone};

use crate::schema::FieldError;

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    days: Option<Vec<Day>>,
    /// Both are by the clock on the wall, from the midnight before it opens.
    from: SignedDuration,
    to: SignedDuration,
    zone: TimeZone,
}

impl Window {
    pub fn new(window: &RolloutWindow) -> Result<Self, FieldError> {
        let read = |field: &str, text: &str| {
            time(text)
                .ok_or_else(|| (field.to_owned(), format!("{text:?} is not a time of day: write it like \"09:00\"")))
        };
        let (from, to) = (read("from", &window.from)?, read("to", &window.to)?);
        if from == to || from == DAY {
            return Err((
                "from".to_owned(),
                "the window never opens: for a whole day, give \"00:00\" to \"24:00\"".to_owned(),
            ));
        }
        if window.days.as_ref().is_some_and(Vec::is_empty) {
            return Err(("days".to_owned(), "the window never opens: list some days, or omit this for all".to_owned()));
        }
        let name = window.time_zone.as_deref().unwrap_or("UTC");
        let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
            ("timeZone".to_owned(), format!("{name:?} is not a time zone: give its IANA name, such as Europe/Berlin"))
        })?;
        Ok(Self { days: window.days.clone(), from, to: if to < from { to + DAY } else { to }, zone })
    }

    /// When it opens next; `None` while it is open.
    pub fn opens(&self, now: Timestamp) -> Option<Timestamp> {
        let yesterday = self.zone.to_datetime(now).date().saturating_sub(1.day());
        // Summer time may take one week's hours away.
        let mut spells = yesterday.series(1.day()).take(16).filter_map(|date| self.spell(date));
        let start = spells.find(|(start, end)| now < *end && start < end).map_or(Timestamp::MAX, |(start, _)| start);
        (now < start).then_some(start)
    }

    fn spell(&self, date: Date) -> Option<(Timestamp, Timestamp)> {
        let weekday = date.weekday().to_monday_zero_offset();
        let is_listed = self.days.as_ref().is_none_or(|days| days.iter().any(|day| *day as i8 == weekday));
        let at = |time| self.zone.to_timestamp(date.at(0, 0, 0, 0).checked_add(time).ok()?).ok();
        at(self.from).zip(at(self.to)).filter(|_| is_listed)
    }
}

fn time(text: &str) -> Option<SignedDuration> {
    let (hours, minutes) = text.split_once(':').filter(|(_, minutes)| minutes.len() == 2)?;
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok().filter(|it| *it < 60)?);
    Some(SignedDuration::from_mins(60 * i64::from(hours) + i64::from(minutes))).filter(|time| *time <= DAY)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn window(written: Value) -> Result<Window, String> {
        Window::new(&serde_json::from_value(written).unwrap()).map_err(|(field, cause)| format!("{field}: {cause}"))
    }

    #[track_caller]
    fn assert_opens(written: Value, cases: &[(&str, &str)]) {
        let window = window(written).unwrap();
        for (now, expected) in cases {
            let opens = window.opens(format!("2027-{now}Z").parse().unwrap());
            assert_eq!(opens.map_or("open".into(), |at| at.strftime("%m-%dT%H:%M").to_string()), *expected, "at {now}");
        }
    }

    #[test]
    fn a_window_across_midnight_belongs_to_the_day_on_which_it_opens() {
        // 1 January is a Friday.
        let cases = [
            ("01-01T01:00", "01-01T22:00"),
            ("01-01T22:00", "open"),
            ("01-02T01:59", "open"),
            ("01-02T02:00", "01-08T22:00"),
        ];
        assert_opens(json!({ "days": ["Fri"], "from": "22:00", "to": "02:00" }), &cases);
        let cases = [("01-01T23:59", "open"), ("01-02T00:00", "01-08T00:00")];
        assert_opens(json!({ "days": ["Fri"], "from": "00:00", "to": "24:00" }), &cases);
    }

    #[test]
    fn a_window_follows_the_clock_on_the_wall_into_summer_time_and_out() {
        // Berlin's clocks go forward on 28 March and back on 31 October, both Sundays.
        let berlin = |from, to| json!({ "from": from, "to": to, "timeZone": "Europe/Berlin" });
        assert_opens(berlin("09:00", "16:00"), &[("03-27T07:30", "03-27T08:00"), ("03-27T15:00", "03-28T07:00")]);
        assert_opens(berlin("22:00", "06:00"), &[("03-28T03:59", "open"), ("03-28T04:00", "03-28T20:00")]);
        assert_opens(berlin("22:00", "06:00"), &[("10-31T04:59", "open"), ("10-31T05:00", "10-31T21:00")]);
        let mut skipped = berlin("02:00", "03:00");
        skipped["days"] = json!(["Sun"]);
        assert_opens(skipped, &[("03-22T00:00", "04-04T00:00")]);
    }

    #[test]
    fn a_window_that_cannot_work_names_its_field() {
        for (written, words) in [
            (json!({ "from": "09:00", "to": "9:00" }), "from: the window never opens"),
            (json!({ "from": "09:00", "to": "10:00", "days": [] }), "days: the window never opens"),
            (json!({ "from": "9am", "to": "10:00" }), "from: \"9am\" is not a time"),
            (json!({ "from": "09:00", "to": "24:01" }), "to: \"24:01\" is not a time"),
            (json!({ "from": "09:00", "to": "10:00", "timeZone": "Europe/Berlim" }), "timeZone: \"Europe/Berlim\""),
        ] {
            assert!(window(written).unwrap_err().starts_with(words), "{words}");
        }
    }
}
