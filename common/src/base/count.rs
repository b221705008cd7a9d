//! Sizes, counts and shares as people type them.

const FORMS: &str = "write a positive whole number such as 1048576, 1_048_576, 1e6 or 2^20";

/// Parses a positive whole number written as `1048576`, `1_048_576`, `1e6` or `2^20`.
pub fn parse(text: &str) -> Result<u64, String> {
    let plain = text.trim().replace('_', "").to_ascii_lowercase();
    let value = match plain.split_once('^') {
        Some((base, exponent)) => power(digits(base)?, digits(exponent)?),
        None => decimal(&plain)?,
    };
    match value.and_then(|value| u64::try_from(value).ok()) {
        Some(0) => Err(format!("it must be at least 1; {FORMS}")),
        Some(value) => Ok(value),
        None => Err("it is too large; use a number below 2^64".into()),
    }
}

/// A parser for counts from `least` to `most`.
pub fn within(least: u64, most: u64) -> impl Fn(&str) -> Result<u64, String> + Clone {
    move |text| match parse(text)? {
        value if (least..=most).contains(&value) => Ok(value),
        _ => Err(format!("it is outside the limits; use a number from {least} to {most}")),
    }
}

fn digits(text: &str) -> Result<u128, String> {
    let text = text.strip_prefix('+').unwrap_or(text);
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(FORMS.into());
    }
    // Only overflow can fail here, and the caller reports any huge value as too large.
    Ok(text.parse().unwrap_or(u128::MAX))
}

fn power(base: u128, exponent: u128) -> Option<u128> {
    base.checked_pow(exponent.try_into().ok()?)
}

/// Works on digits, since a float would round large sizes. `None` is overflow.
fn decimal(text: &str) -> Result<Option<u128>, String> {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    // Without an exponent, 1.000 is as likely to mean a thousand as one.
    let (whole, fraction) = mantissa.split_once('.').filter(|_| text.contains('e')).unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let value = digits(&format!("{whole}{fraction}"))?;
    let shift = digits(exponent)?.checked_sub(fraction.len() as u128).ok_or(FORMS)?;
    Ok(power(10, shift).and_then(|scale| value.checked_mul(scale)))
}

/// Parses a share of something, written as `90%`, `90` or `0.9`, into percent.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let (number, has_sign) = text.trim().strip_suffix('%').map_or((text, false), |number| (number, true));
    match number.trim().parse::<f64>() {
        Ok(1.0) if !has_sign => Err("it could mean all or a hundredth; write 100% or 1%"),
        Ok(fraction) if !has_sign && fraction > 0.0 && fraction < 1.0 => Ok((1e6 * fraction).round() / 1e4),
        Ok(percent) if percent > 0.0 && percent <= 100.0 => Ok(percent),
        _ => Err("write a share above 0 and up to 100%, as in 90%"),
    }
}
