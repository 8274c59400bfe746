//! The Gateways of Istio and of the Gateway API.

use serde::Deserialize;

use crate::json::{each_or_default, or_default};

/// Istio's has `servers`, and the Gateway API's has `listeners`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewaySpec<'a> {
    #[serde(borrow, deserialize_with = "each_or_default")]
    pub servers: Vec<IstioServer<'a>>,
    #[serde(borrow, deserialize_with = "each_or_default")]
    pub listeners: Vec<GatewayListener<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IstioServer<'a> {
    #[serde(deserialize_with = "or_default")]
    pub port: IstioPort,
    #[serde(borrow, deserialize_with = "each_or_default")]
    pub hosts: Vec<Option<&'a str>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IstioPort {
    pub number: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayListener<'a> {
    pub port: Option<u16>,
    pub hostname: Option<&'a str>,
}
