//! pbrt's words, strings and parameter lists.

use crate::error::{Error, Origin, Result, require};
use crate::format::import;
use crate::format::import::{Given, Parameter, Spectrum};

const NUMERIC: &str = "float integer point2 vector2 point3 vector3 point vector normal normal3";
const OTHER: &str = "rgb color spectrum blackbody bool string texture";

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Quoted(&'a str),
    Open,
    Close,
    End,
}

impl Token<'_> {
    pub fn unexpected(self, expected: &str) -> Error {
        let found = match self {
            Self::Word(word) => format!("`{word:.40}`"),
            Self::Quoted(text) => format!("\"{text:.40}\""),
            Self::Open => "`[`".into(),
            Self::Close => "`]`".into(),
            Self::End => "the end of the file".into(),
        };
        Error::new(format!("expected {expected}, found {found}"))
    }
}

pub struct Tokens<'a> {
    rest: &'a str,
    file: Origin,
    line: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, file: Origin) -> Self {
        Self { rest: text.trim_start_matches('\u{feff}'), file, line: 1 }
    }

    /// Where the last token was.
    pub fn origin(&self) -> Origin {
        self.file.line(self.line)
    }

    /// The number of bytes after the last token.
    pub fn remaining_len(&self) -> usize {
        self.rest.len()
    }

    /// Skips spaces and comments, and returns the byte after them.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let skipped = match *self.rest.as_bytes().first()? {
                b'#' => self.rest.find('\n').unwrap_or(self.rest.len()),
                byte if byte.is_ascii_whitespace() => {
                    self.line += u32::from(byte == b'\n' && self.rest.len() > 1);
                    1
                }
                byte => return Some(byte),
            };
            self.rest = &self.rest[skipped..];
        }
    }

    #[inline]
    pub fn next(&mut self) -> Result<Token<'a>> {
        let (token, length) = match self.peek() {
            None => (Token::End, 0),
            Some(b'[') => (Token::Open, 1),
            Some(b']') => (Token::Close, 1),
            Some(b'"') => {
                let text = &self.rest[1..];
                let end = text.find(['"', '\n']).filter(|&end| text[end..].starts_with('"'));
                let end = end.ok_or_else(|| Error::new("a string is not closed on its line"))?;
                (Token::Quoted(&text[..end]), end + 2)
            }
            Some(_) => {
                let ends = |byte: u8| {
                    byte.is_ascii_whitespace() || matches!(byte, b'[' | b']' | b'"' | b'#')
                };
                let length = self.rest.bytes().position(ends).unwrap_or(self.rest.len());
                (Token::Word(&self.rest[..length]), length)
            }
        };
        self.rest = &self.rest[length..];
        Ok(token)
    }

    pub fn quoted(&mut self) -> Result<&'a str> {
        match self.next()? {
            Token::Quoted(text) => Ok(text),
            other => Err(other.unexpected("a string in quotes")),
        }
    }

    pub fn optional_quoted(&mut self) -> Result<Option<&'a str>> {
        (self.peek() == Some(b'"')).then(|| self.quoted()).transpose()
    }

    /// `N` numbers, with or without brackets.
    pub fn numbers<const N: usize>(&mut self) -> Result<[f64; N]> {
        let numbers = match self.peek() {
            Some(b'[') => self.values(number)?,
            _ => (0..N).map(|_| number(self.next()?)).collect::<Result<_>>()?,
        };
        numbers[..]
            .try_into()
            .map_err(|_| Error::new(format!("expected {N} numbers, found {}", numbers.len())))
    }

    /// One value, or any number in brackets.
    fn values<T>(&mut self, convert: impl Fn(Token<'a>) -> Result<T>) -> Result<Vec<T>> {
        match self.next()? {
            Token::Open => {}
            single => return Ok(vec![convert(single)?]),
        }
        let mut values = Vec::new();
        loop {
            match self.next()? {
                Token::Close => break,
                token => values.push(convert(token)?),
            }
        }
        values.shrink_to_fit();
        Ok(values)
    }

    /// Every `"type name" value` that follows.
    pub fn parameters(&mut self) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        while let Some(declaration) = self.optional_quoted()? {
            let origin = self.origin();
            let [kind, name] = declaration.split_whitespace().collect::<Vec<_>>()[..] else {
                return Err(Token::Quoted(declaration)
                    .unexpected("a type and a name, such as \"float radius\""));
            };
            let value =
                self.value(kind).map_err(|error| Error::new(format!("`{name}`: {error}")))?;
            parameters.push(Parameter::new(name, value, origin));
        }
        Ok(parameters)
    }

    fn value(&mut self, kind: &str) -> Result<Given> {
        let text = |token| match token {
            Token::Quoted(text) | Token::Word(text @ ("true" | "false")) => Ok(text),
            other => Err(other.unexpected("a string in quotes")),
        };
        let one = |texts: Vec<&'a str>| match texts[..] {
            [text] => Ok(text),
            _ => Err(Error::new(format!("expected one value, found {}", texts.len()))),
        };
        Ok(match kind {
            "rgb" | "color" => match self.values(number)? {
                rgb if rgb.len() == 3 => Given::Rgb(glam::DVec3::from_slice(&rgb)),
                grid => {
                    require(
                        grid.len().is_multiple_of(3),
                        format_args!("expected 3 numbers, found {}", grid.len()),
                    )?;
                    Given::Numbers(grid.into())
                }
            },
            "blackbody" => Given::Spectrum(Spectrum::Blackbody(self.numbers::<1>()?[0])),
            "spectrum" => match self.values(|token| {
                if token == Token::End { Err(token.unexpected("`]`")) } else { Ok(token) }
            })?[..]
            {
                [Token::Quoted(name)] => Given::Text(name.to_owned()),
                ref words => {
                    let pairs: Vec<f64> =
                        words.iter().copied().map(number).collect::<Result<_>>()?;
                    Given::Spectrum(Spectrum::from_pairs(&pairs)?)
                }
            },
            "bool" => {
                let word = one(self.values(text)?)?;
                Given::Bool(
                    word.parse().map_err(|_| Token::Word(word).unexpected("true or false"))?,
                )
            }
            "string" => Given::Text(self.values(text)?.join("\n")),
            "texture" => Given::Reference(one(self.values(text)?)?.to_owned()),
            _ if NUMERIC.split(' ').any(|numeric| numeric == kind) => {
                Given::Numbers(self.values(number)?.into())
            }
            _ => {
                return Err(Error::unknown(
                    "type",
                    kind,
                    NUMERIC.split(' ').chain(OTHER.split(' ')),
                ));
            }
        })
    }
}

#[inline]
fn number(token: Token) -> Result<f64> {
    match token {
        Token::Word(word) => import::number(word),
        other => Err(other.unexpected("a number")),
    }
}
