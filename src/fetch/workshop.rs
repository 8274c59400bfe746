//! Makes the bundles of one source, fetching its content once and rendering once for each different input.

use std::{collections::HashMap, sync::Arc, time::Duration};

use internment::ArcIntern;
use jiff::Timestamp;

use super::{
    Setback, Shelf,
    chart::Chart,
    content::read_content,
    documents::{self, in_turn},
    helm,
};
use crate::{
    object::Digest,
    plan::{Bundle, BundleBuilder, GeneratedValues, Recipe, Release},
};

/// All of its recipes have one location.
pub struct Workshop<S> {
    shelf: S,
    chart: Option<Arc<Chart>>,
    /// For each recipe, the part of it that its chart can see.
    inputs: HashMap<Arc<Recipe>, Recipe>,
    renders: HashMap<Recipe, Result<Arc<Bundle>, Setback>>,
}

impl<S: Shelf> Workshop<S> {
    pub fn new(shelf: S) -> Self {
        Self { shelf, chart: None, inputs: HashMap::new(), renders: HashMap::new() }
    }

    /// Forgets the renders that only other recipes needed.
    pub fn retain(&mut self, wanted: impl Fn(&Arc<Recipe>) -> bool) {
        self.inputs.retain(|recipe, _| wanted(recipe));
        self.renders.retain(|input, _| self.inputs.values().any(|it| it == input));
    }

    pub fn forget_failures(&mut self) {
        self.renders.retain(|_, render| render.is_ok());
    }

    pub async fn make(&mut self, recipe: &Arc<Recipe>) -> Result<Arc<Bundle>, Setback> {
        let Some(release) = &recipe.release else {
            let own = recipe.clone();
            return read_content(&self.shelf, recipe, move |it| documents::bundle(&it.digest, &it.bytes, &own)).await;
        };
        let chart = match self.chart.clone() {
            Some(chart) => chart,
            None => self.chart.insert(read_content(&self.shelf, recipe, Chart::read).await?.into()).clone(),
        };
        let capabilities = ArcIntern::new(chart.relevant(&release.capabilities, &release.values));
        let seen = Release { capabilities, cluster: None, ..release.clone() };
        let input = Recipe { release: Some(seen.clone()), secret: None, ..Recipe::clone(recipe) };
        self.inputs.insert(recipe.clone(), input.clone());
        let is_shared = self.renders.contains_key(&input);
        let bundle = match self.renders.get(&input) {
            Some(render) => render.clone()?,
            None => self.renders.entry(input).or_insert(render_twice(&chart, &seen, recipe).await).clone()?,
        };
        if bundle.generated_fields().next().is_none() {
            return Ok(bundle);
        }
        // A certificate and its CA are in two objects, which have to agree whenever either is created.
        let name =
            format!("generated-{}", Digest::of([&*recipe.source, release.cluster.as_deref().unwrap_or_default()]));
        let stored = self.shelf.get(&name).await?.unwrap_or_default();
        let known: GeneratedValues = serde_json::from_slice(&stored).unwrap_or_default();
        let mut values = known.clone();
        let mut settled = bundle.with_values(&mut values);
        if values.len() != known.len() {
            // Values that read the cluster ask for passwords of its own, also where they come to the same.
            if is_shared && release.cluster.is_some() {
                values = known;
                settled = render_twice(&chart, &seen, recipe).await?.with_values(&mut values);
            }
            self.shelf.put(&name, &serde_json::to_vec(&values).unwrap_or_default()).await?;
        }
        Ok(settled.into())
    }
}

/// What differs between the two is generated.
async fn render_twice(chart: &Arc<Chart>, release: &Release, recipe: &Recipe) -> Result<Arc<Bundle>, Setback> {
    let render = async || {
        let output = helm::template(chart, release, &recipe.namespace).await?;
        let mut builder = BundleBuilder::new(&chart.package.digest, &recipe.namespace, true);
        if chart.has_external_schema {
            builder.note("its values are not checked, since the chart's schema refers to a URL or a file".to_owned());
        }
        let read = move || documents::read("the chart", &output, &mut builder).and_then(|()| Ok(builder.finish()?));
        in_turn(read).await.map_err(Setback::particular)
    };
    let first = render().await?;
    if chart.may_read_the_time {
        let rest_of_second = 1000 - Timestamp::now().subsec_millisecond().unsigned_abs();
        tokio::time::sleep(Duration::from_millis(rest_of_second.into())).await;
    }
    let second = render().await?;
    tracing::info!(source = %recipe.source, "rendered");
    in_turn(move || Ok(first.compared_with(&second)?.into())).await.map_err(Setback::particular)
}
