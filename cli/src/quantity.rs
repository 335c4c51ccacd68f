//! Times and sizes on the command line.

use std::time::Duration;

/// As `THREADCHECK_TIME` takes it, where a bare number is seconds; or in several units, as `1h 30m`.
pub(crate) fn time(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 1e-3), ("", 1.0), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let time = match with_unit(text, &units) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| !time.is_zero())
        .ok_or("expected a time of more than 0, such as 500ms, 30s, 10m or 1h")
}

/// A time to search for.
pub(crate) fn search_time(text: &str) -> Result<Duration, &'static str> {
    const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);
    Some(time(text)?).filter(|&time| time <= LONGEST).ok_or("the time must be at most a year")
}

/// In bytes.
pub(crate) fn size(text: &str) -> Result<usize, &'static str> {
    let binary = [("KiB", 1024.0), ("MiB", 1024f64.powi(2)), ("GiB", 1024f64.powi(3))];
    let decimal = [("K", 1e3), ("KB", 1e3), ("M", 1e6), ("MB", 1e6), ("G", 1e9), ("GB", 1e9)];
    (with_unit(text, &decimal).or_else(|| with_unit(text, &binary)))
        .map(|bytes| bytes as usize)
        .ok_or("expected a size with its unit, such as 500MB or 4GB")
}

/// A positive number with one of these units, in any case.
fn with_unit(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
    number.trim().parse::<f64>().ok().filter(|&number| number > 0.0).map(|number| number * factor)
}

#[test]
fn a_time_has_no_unit_one_or_several() {
    for (text, seconds) in [("90", 90), ("1.5 m", 90), ("1m 30s", 90), ("2days", 172_800)] {
        assert_eq!(time(text), Ok(Duration::from_secs(seconds)), "{text}");
    }
    for text in ["", "0", "0s", "-1s", "soon", "inf"] {
        assert!(time(text).is_err(), "{text}");
    }
}
