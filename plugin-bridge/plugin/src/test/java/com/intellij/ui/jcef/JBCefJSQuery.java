package com.intellij.ui.jcef;

/** Takes the declaration's place in tests, and fails as it can when JCEF runs in a process of its own. */
public abstract class JBCefJSQuery implements JBCefDisposable {
    private JBCefJSQuery() {}

    public static JBCefJSQuery create(JBCefBrowserBase browser) {
        throw new NullPointerException("no message router");
    }
}
