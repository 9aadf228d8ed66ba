//! The site as its administrator, for what a test does around the bridge.

use std::ops::Deref;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Bridge, Setup, http, send, text, unique};

pub const POSTS: &str = "/Root/Content/Posts";
pub const PAGES: &str = "/Root/Content/Pages";
pub const MEDIA: &str = "/Root/Content/Media";
pub const CATEGORIES: &str = "/Root/Content/Taxonomies/Categories";
pub const TAGS: &str = "/Root/Content/Taxonomies/Tags";
/// One red pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

/// It derefs to a bridge that has the admin role, and acts as the administrator.
pub struct Site {
    pub url: String,
    pub bridge: Bridge,
    /// A word that nothing else on the site has.
    pub mark: String,
    key: String,
}

impl Deref for Site {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.bridge
    }
}

impl Site {
    pub async fn start() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
        let (url, key) = (variable("WORDPRESS_URL"), variable("WORDPRESS_API_KEY"));
        let bridge = settings(&url, &key).start().await;
        Self { url, bridge, mark: unique("m"), key }
    }

    /// For another bridge. `host` is empty, or a path that tests/wordpress/router.php knows.
    pub fn setup(&self, host: &str) -> Setup {
        settings(&format!("{}{host}", self.url), &self.key)
    }

    pub fn name(&self, stem: &str) -> String {
        format!("{stem}-{}", self.mark)
    }

    /// `route` lies below `/wp/v2/` unless it begins with a slash, and may go on with `&`.
    pub async fn rest(&self, method: Method, route: &str, body: Value) -> Value {
        self.rest_as(&self.key, method, route, body).await
    }

    pub async fn rest_as(&self, key: &str, method: Method, route: &str, body: Value) -> Value {
        let (prefix, (login, password)) =
            (if route.starts_with('/') { "" } else { "/wp/v2/" }, key.split_once(':').unwrap());
        let url = format!("{}/index.php?rest_route={prefix}{route}&context=edit", self.url);
        let request = http().request(method, url).basic_auth(login, Some(password));
        let response = send(if body.is_null() { request } else { request.json(&body) }).await;
        assert!(response.status < 300, "{route}: {}", response.text());
        response.json()
    }

    pub async fn stored(&self, kind: &str, id: &Value) -> Value {
        self.rest(Method::GET, &format!("{kind}/{id}"), Value::Null).await
    }

    pub async fn save(&self, kind: &str, id: &Value, values: Value) -> Value {
        self.rest(Method::POST, &format!("{kind}/{id}"), values).await
    }

    /// The id of a new published post or page.
    pub async fn post(&self, kind: &str, stem: &str, values: Value) -> Value {
        let mut body =
            json!({"title": self.name(stem), "slug": self.name(stem), "status": "publish"});
        body.as_object_mut().unwrap().extend(values.as_object().cloned().unwrap_or_default());
        self.rest(Method::POST, &format!("{kind}&_fields=id"), body).await["id"].take()
    }

    /// A bridge that acts as a new user of this role, that user's id, and its key.
    pub async fn as_role(&self, role: &str) -> (Bridge, Value, String) {
        let login = self.name(role);
        let user = json!({"username": login, "email": format!("{login}@example.com"), "password": unique("p"), "roles": [role]});
        let id = self.rest(Method::POST, "users", user).await["id"].take();
        let made = self
            .rest(
                Method::POST,
                &format!("users/{id}/application-passwords"),
                json!({"name": "test"}),
            )
            .await;
        let key = format!("{login}:{}", text(&made["password"]));
        (settings(&self.url, &key).start().await, id, key)
    }

    pub async fn upload(&self, stem: &str) -> Value {
        let path = format!("{MEDIA}/{}.png", self.name(stem));
        self.ok("write_file", json!({"path": path, "base64": PNG})).await
    }
}

fn settings(url: &str, key: &str) -> Setup {
    Setup::new().set("wordpress.url", url).set("wordpress.api_key", key).set("local.role", "admin")
}

pub fn edit(id: &Value, fields: Value) -> Value {
    json!({"contentId": id, "fields": fields})
}

pub fn action(id: &Value, action: &str) -> Value {
    json!({"contentId": id, "action": action})
}

pub fn step(tool: &str, arguments: Value) -> Value {
    json!({"tool": tool, "arguments": arguments})
}

pub fn undoing(change: &Value) -> Value {
    json!({"changeId": change["changeId"]})
}

/// The values of some of a row's keys.
pub fn some(row: &Value, keys: &str) -> Vec<Value> {
    keys.split(' ').map(|key| row[key].get("raw").unwrap_or(&row[key]).clone()).collect()
}
