package com.intellij.openapi.project;

/** The verifier checks this against the real class. */
public abstract class DumbService {
    public static final native boolean isDumb(Project project);
}
