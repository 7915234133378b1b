package com.intellij.openapi.application;

import java.util.concurrent.Callable;

/** The verifier checks this against the real class. */
public abstract class ReadAction<T> {
    public static native <T> NonBlockingReadAction<T> nonBlocking(Callable<? extends T> task);
}
