//! The built-in tools, each with the method that runs it.

#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use cms_client::Feature;
use parking_lot::Mutex;

use crate::{Options, Role, Tool, call::Handlers, tools};

static BUILT_IN: LazyLock<(Vec<Tool>, Handlers)> = LazyLock::new(|| {
    let (mut tools, mut handlers) = (Vec::new(), Handlers::new());
    for (toolset, role, needs, router) in tools::routers() {
        let mut routes: Vec<_> = router.map.into_iter().collect();
        routes.sort_by_key(|(name, _)| name.to_lowercase());
        for (name, route) in routes {
            tools.push(Tool::new(route.attr, toolset, role, needs, &tools));
            handlers.insert(name, route.call);
        }
    }
    (tools, handlers)
});

pub(crate) fn handlers() -> &'static Handlers {
    &BUILT_IN.1
}

/// Every tool that is built in, in a fixed order and with all its arguments.
pub fn all_tools() -> &'static [Tool] {
    tools_with(Feature::ALL)
}

/// The tools as a CMS with these features has them. Each such list is made once.
pub(crate) fn tools_with(features: &'static [Feature]) -> &'static [Tool] {
    static LISTS: Mutex<Vec<(&[Feature], &[Tool])>> = Mutex::new(Vec::new());
    let mut lists = LISTS.lock();
    if let Some((_, tools)) = lists.iter().find(|(known, _)| *known == features) {
        return tools;
    }
    let tools = &*Tool::for_cms(&BUILT_IN.0, features).leak();
    lists.push((features, tools));
    tools
}

/// The tools that a caller with this role is offered, in a fixed order.
pub fn offered_tools(role: Role, options: &Options) -> impl Iterator<Item = &'static Tool> {
    tools_with(options.features).iter().filter(move |tool| tool.is_offered(role, options))
}
