package com.intellij.openapi.extensions;

import java.util.List;

/** The verifier checks this against the real class. */
public final class ExtensionPointName<T> {
    public final native List<T> getExtensionList();
}
