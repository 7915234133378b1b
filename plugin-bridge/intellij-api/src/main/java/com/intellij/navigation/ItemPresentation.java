package com.intellij.navigation;

/** The verifier checks this against the real class. */
public interface ItemPresentation {
    default String getLocationString() {
        return null;
    }
}
