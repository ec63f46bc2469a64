//! Numbers in print.

/// `value` to so many significant `digits`, in plain notation unless it is very large or small.
pub fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match scientific.split_once('e').and_then(|(_, power)| power.parse::<i32>().ok()) {
        _ if value == 0.0 => "0".to_owned(),
        Some(power @ -3..6) => {
            let rounded: f64 = scientific.parse().unwrap_or(value);
            format!("{rounded:.*}", (digits as i32 - 1 - power).max(0) as usize)
        }
        _ => scientific,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_significant_digits() {
        let texts =
            [3.12, 0.0009996, 1234.0, 9.99, 2.5e-7, -0.031].map(|value| significant(value, 2));
        assert_eq!(texts, ["3.1", "0.0010", "1200", "10", "2.5e-7", "-0.031"]);
    }
}
