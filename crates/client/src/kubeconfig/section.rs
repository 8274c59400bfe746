//! Typed access to one map of a kubeconfig. As in kubectl, null and empty values count as absent.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::Value;

use super::KubeconfigError;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    /// What errors call it.
    pub name: &'static str,
    fields: &'a Value,
}

impl<'a> Section<'a> {
    pub fn root(document: &'a Value) -> Result<Self, KubeconfigError> {
        document
            .is_object()
            .then_some(Self { name: "kubeconfig", fields: document })
            .ok_or(KubeconfigError::NotAKubeconfig)
    }

    /// The map under `field` in an entry of `contexts`, `clusters` or `users`.
    pub fn within(entry: &'a Value, field: &'static str) -> Result<Self, KubeconfigError> {
        match &entry[field] {
            fields @ (Value::Object(_) | Value::Null) => Ok(Self { name: field, fields }),
            _ => Err(KubeconfigError::WrongType { section: "kubeconfig", field, expected: "a map" }),
        }
    }

    /// The `field` map of the entry of `list` that is called `name`.
    pub fn entry(self, list: &'static str, field: &'static str, name: &str) -> Result<Option<Self>, KubeconfigError> {
        let is_it = |entry: &&Value| match &entry["name"] {
            Value::Null => name.is_empty(),
            other => other.as_str() == Some(name),
        };
        let mut found = self.items(list)?.filter(is_it);
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => Err(KubeconfigError::RepeatedName { list }),
            (entry, _) => entry.map(|entry| Self::within(entry, field)).transpose(),
        }
    }

    pub fn items(self, list: &'static str) -> Result<impl Iterator<Item = &'a Value>, KubeconfigError> {
        Ok(self.typed(list, "a list", Value::as_array)?.into_iter().flatten().filter(|item| item.is_object()))
    }

    pub fn raw(self, field: &str) -> &'a Value {
        &self.fields[field]
    }

    /// Whether the field is there at all, even as an empty map.
    pub fn mentions(self, field: &str) -> bool {
        !self.fields[field].is_null()
    }

    pub fn has(self, field: &str) -> bool {
        match &self.fields[field] {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(map) => !map.is_empty(),
            _ => true,
        }
    }

    pub fn text(self, field: &'static str) -> Result<Option<&'a str>, KubeconfigError> {
        self.typed(field, "a string; put it in quotes", Value::as_str)
    }

    pub fn flag(self, field: &'static str) -> Result<bool, KubeconfigError> {
        Ok(self.typed(field, "true or false", Value::as_bool)?.unwrap_or(false))
    }

    /// A `-data` field: base64, which may be wrapped, or the list of bytes that Go also takes.
    pub fn data(self, field: &'static str) -> Result<Option<Vec<u8>>, KubeconfigError> {
        if !self.has(field) {
            return Ok(None);
        }
        let bytes = match &self.fields[field] {
            Value::String(text) => {
                self.refuse_placeholder(field, text)?;
                BASE64.decode(text.split_whitespace().collect::<String>()).ok()
            }
            Value::Array(items) => items.iter().map(|byte| u8::try_from(byte.as_u64()?).ok()).collect(),
            _ => None,
        };
        bytes.map(Some).ok_or(KubeconfigError::NotBase64 { section: self.name, field })
    }

    /// Refuses what `kubectl config view` prints in place of a credential.
    pub fn refuse_placeholder(self, field: &'static str, text: &str) -> Result<(), KubeconfigError> {
        match text {
            "REDACTED" | "DATA+OMITTED" => Err(KubeconfigError::Redacted { section: self.name, field }),
            _ => Ok(()),
        }
    }

    pub fn refuse_file(self, field: &'static str, inline: &'static str) -> Result<(), KubeconfigError> {
        if self.has(field) { Err(KubeconfigError::NamesFile { section: self.name, field, inline }) } else { Ok(()) }
    }

    fn typed<T>(
        self,
        field: &'static str,
        expected: &'static str,
        cast: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, KubeconfigError> {
        if !self.has(field) {
            return Ok(None);
        }
        cast(&self.fields[field]).map(Some).ok_or(KubeconfigError::WrongType { section: self.name, field, expected })
    }
}
