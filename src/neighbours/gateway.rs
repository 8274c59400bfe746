//! The Gateways of Istio and of the Gateway API.

use serde::Deserialize;

/// Istio's has `servers`, and the Gateway API's has `listeners`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewaySpec<'a> {
    #[serde(borrow)]
    pub servers: Vec<IstioServer<'a>>,
    pub listeners: Vec<GatewayListener<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IstioServer<'a> {
    pub port: IstioPort,
    #[serde(borrow)]
    pub hosts: Vec<&'a str>,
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
