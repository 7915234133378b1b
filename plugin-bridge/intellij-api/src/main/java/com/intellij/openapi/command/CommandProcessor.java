package com.intellij.openapi.command;

import com.intellij.openapi.project.Project;

/** The verifier checks this against the real class. */
public abstract class CommandProcessor {
    public static native CommandProcessor getInstance();

    public abstract void executeCommand(Project project, Runnable command, String name, Object group);
}
