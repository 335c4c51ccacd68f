//! Measurements, their medians, and how they print.

use std::collections::HashMap;

/// The fields of one line that a measuring program printed.
pub struct Sample(HashMap<String, f64>);

impl Sample {
    pub fn parse(line: &str) -> Self {
        let fields = line.split_whitespace().filter_map(|field| field.split_once('='));
        Self(
            fields
                .map(|(name, value)| (name.to_owned(), value.parse().expect("a number")))
                .collect(),
        )
    }

    pub fn get(&self, name: &str) -> f64 {
        self.0[name]
    }

    pub fn found(&self) -> bool {
        self.get("found") > 0.0
    }

    /// The field, or infinity if the search found nothing.
    pub fn until_found(&self, name: &str) -> f64 {
        if self.found() { self.get(name) } else { f64::INFINITY }
    }
}

/// One sample for each of the seeds from 1 to `seeds`.
pub fn over_seeds(seeds: u64, sample: impl Fn(&str) -> Sample) -> Vec<Sample> {
    (1..=seeds).map(|seed| sample(&seed.to_string())).collect()
}

pub fn median(samples: &[Sample], of: impl Fn(&Sample) -> f64) -> f64 {
    middle(samples.iter().map(of))
}

pub fn middle(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Three significant digits, with thousands set apart.
pub fn figure(value: f64) -> String {
    if !value.is_finite() {
        return "-".to_owned();
    }
    if value < 10.0 && value.fract() != 0.0 {
        return format!("{value:.1}");
    }
    let unit = 10f64.powf((value.max(1.0).log10().floor() - 2.0).max(0.0));
    let digits = format!("{:.0}", (value / unit).round() * unit);
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

pub fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
