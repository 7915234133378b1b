package com.intellij.openapi.application;

import com.intellij.openapi.Disposable;
import com.intellij.openapi.project.Project;

/** The verifier checks this against the real class. */
public interface NonBlockingReadAction<T> {
    NonBlockingReadAction<T> inSmartMode(Project project);

    NonBlockingReadAction<T> withDocumentsCommitted(Project project);

    NonBlockingReadAction<T> expireWith(Disposable parent);

    T executeSynchronously();
}
