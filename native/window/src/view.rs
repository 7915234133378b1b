//! The webview, which can show the page and nothing else.

use std::{borrow::Cow, sync::mpsc};

use tao::{event_loop::EventLoopProxy, window::Window};
use wry::{
    NewWindowResponse, PageLoadEvent, WebContext, WebView, WebViewBuilder,
    http::{HeaderValue, Response, StatusCode, header},
};

use crate::{
    platform,
    relay::{Signal, raise},
};

pub const MARK: &str = "● ";
const SCHEME: &str = "countersign";
const ADDRESS: &str = "countersign://localhost/";
/// WebView2 has no custom schemes; wry answers this name in their place, without the network.
const ADDRESS_IN_WEBVIEW2: &str = "http://countersign.localhost/";

pub fn open(
    window: &Window,
    context: &mut WebContext,
    signals: EventLoopProxy<Signal>,
    post: mpsc::Sender<String>,
) -> wry::Result<WebView> {
    let titles = signals.clone();
    let builder = WebViewBuilder::new_with_web_context(context)
        .with_incognito(!platform::is_automated())
        .with_custom_protocol(SCHEME.to_owned(), |_, request| {
            respond(&request.uri().to_string())
        })
        .with_navigation_handler(|address| is_page(&address))
        .with_new_window_req_handler(|_, _| NewWindowResponse::Deny)
        .with_download_started_handler(|_, _| false)
        .with_hotkeys_zoom(true)
        .with_ipc_handler(move |request| drop(post.send(request.into_body())))
        .with_document_title_changed_handler(move |title| {
            raise(&titles, Signal::Marked(title.starts_with(MARK)));
        })
        .with_on_page_load_handler(move |event, _| match event {
            PageLoadEvent::Started => raise(&signals, Signal::Loading),
            PageLoadEvent::Finished => raise(&signals, Signal::Loaded),
        })
        .with_url(ADDRESS);
    platform::attach(builder, window)
}

/// Loading and reloading the page are the only navigations.
fn is_page(address: &str) -> bool {
    address == ADDRESS || (cfg!(windows) && address == ADDRESS_IN_WEBVIEW2)
}

fn respond(address: &str) -> Response<Cow<'static, [u8]>> {
    let found = is_page(address);
    let mut response = Response::new(Cow::Borrowed(
        if found { countersign_page::HTML } else { "" }.as_bytes(),
    ));
    *response.status_mut() = if found {
        StatusCode::OK
    } else {
        StatusCode::NOT_FOUND
    };
    let headers = response.headers_mut();
    headers.insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("text/html; charset=utf-8"),
    );
    headers.insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static(countersign_page::CSP),
    );
    headers.insert(
        header::X_DNS_PREFETCH_CONTROL,
        HeaderValue::from_static("off"),
    );
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_is_served_with_its_policy() {
        let response = respond(ADDRESS);
        assert_eq!(response.body().as_ref(), countersign_page::HTML.as_bytes());
        assert_eq!(
            response.headers()[header::CONTENT_SECURITY_POLICY],
            countersign_page::CSP
        );
    }

    #[test]
    fn no_other_address_is_served_or_navigated_to() {
        let others = [
            "countersign://localhost/a",
            "countersign://other/",
            "file:///a",
            "data:text/html,a",
            "about:blank",
        ];
        for address in others {
            assert!(!is_page(address), "{address}");
            assert_eq!(respond(address).status(), StatusCode::NOT_FOUND);
        }
    }
}
