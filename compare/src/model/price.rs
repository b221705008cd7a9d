//! What a device costs, as the user gave it.

use crate::model::machine::Machine;
use crate::model::setup::hardware;
use anyhow::{Result, bail, ensure};
use common::base::text::listed;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

const MOST_NAMED: usize = 8;

#[derive(Clone, Debug)]
pub struct Price {
    label: String,
    amount: f64,
    /// Empty if the user named none.
    currency: String,
}

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

/// Either mark may part the thousands or the cents.
fn number(text: &str) -> Result<f64, String> {
    let digits: String = text.chars().filter(|&mark| !mark.is_whitespace() && !"_'".contains(mark)).collect();
    let plain = match () {
        () if matches(r"^[1-9]\d{0,2}\.\d{3}$", &digits) => {
            return Err(format!(
                "the point in {digits} could mark thousands or decimals; write {}",
                digits.replace('.', "")
            ));
        }
        () if matches(r"^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$", &digits) => digits.replace(',', ""),
        () if matches(r"^([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d{1,2})?$", &digits) => {
            digits.replace('.', "").replace(',', ".")
        }
        () => digits,
    };
    plain
        .parse()
        .ok()
        .filter(|amount| (1e-9..1e15).contains(amount))
        .ok_or_else(|| "the amount must be a number above 0, such as 1299".into())
}

impl FromStr for Price {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (label, sum) = text.rsplit_once('=').ok_or("write a label and an amount, as in server=1299")?;
        let is_of_currency = |mark: char| !mark.is_ascii_digit() && !"-.,".contains(mark);
        let digits = sum.trim_matches(is_of_currency);
        let (amount, currency) = (number(digits)?, sum.replacen(digits, "", 1).trim().to_owned());
        if matches(r"(?i)^\W*[km](\W|$)", &currency) {
            return Err("write the amount in full, as in 30000".into());
        }
        Ok(Self { label: label.trim().into(), amount, currency })
    }
}

impl Price {
    /// Those that have the label as a name, or else as a host's or an argument's, or else in their device's name.
    fn named<'a>(&self, machines: &'a mut [Machine]) -> Result<Vec<&'a mut Machine>> {
        let label = &self.label;
        let tests: [&dyn Fn(&Machine) -> bool; 4] = [
            &|machine| machine.name == *label,
            &|machine| machine.host.label.eq_ignore_ascii_case(label),
            &|machine| machine.argument_path.ends_with(Path::new(label)),
            &|machine| hardware(machine).to_lowercase().contains(&label.to_lowercase()),
        ];
        let Some(test) = tests.into_iter().find(|test| !label.is_empty() && machines.iter().any(test)) else {
            let names = listed(machines.iter().map(|machine| format!("'{}'", machine.name)), MOST_NAMED);
            bail!("--price names '{label}', which is not among the machines; they are {names}");
        };
        let named: Vec<_> =
            machines.iter_mut().filter(|machine| test(machine) && !machine.cells.is_empty()).collect();
        let models: BTreeSet<_> = named.iter().map(|machine| hardware(machine)).collect();
        ensure!(
            models.len() <= 1,
            "--price names '{label}', which has {}; a price is that of one device, so name its model",
            listed(models, MOST_NAMED)
        );
        Ok(named)
    }
}

/// Gives the machines their prices, and returns the currency.
pub fn attach(prices: &[Price], machines: &mut [Machine]) -> Result<Option<String>> {
    for price in prices {
        for machine in price.named(machines)? {
            let earlier = machine.price.replace(price.amount);
            ensure!(
                earlier.is_none_or(|own| own == price.amount),
                "--price gives {} two prices; leave one out",
                machine.name
            );
        }
    }
    let mut currencies: BTreeSet<_> =
        prices.iter().map(|price| price.currency.to_uppercase()).filter(|own| !own.is_empty()).collect();
    ensure!(
        currencies.len() <= 1,
        "--price has amounts in {}; give them all in one currency",
        listed(currencies, MOST_NAMED)
    );
    Ok(currencies.pop_first())
}

#[test]
fn amounts_read_as_people_write_them() {
    let read = |text: &str| {
        format!("a=b={text}").parse::<Price>().map(|price| (price.label, price.amount, price.currency))
    };
    for (text, amount, currency) in [
        ("30000", 30000.0, ""),
        ("$30,000", 30000.0, "$"),
        ("1.299,50 €", 1299.5, "€"),
        ("CHF 1'299.50", 1299.5, "CHF"),
        ("2 499,9kr", 2499.9, "kr"),
        ("1.250.000", 1_250_000.0, ""),
        ("0.125", 0.125, ""),
    ] {
        assert_eq!(read(text), Ok(("a=b".into(), amount, currency.into())));
    }
    assert!(["1.299", "0", "-5", "", "nan", "30k", "$30k", "1,2,3"].iter().all(|text| read(text).is_err()));
}
