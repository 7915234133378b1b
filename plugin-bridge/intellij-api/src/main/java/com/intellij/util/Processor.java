package com.intellij.util;

/** The verifier checks this against the real class. */
public interface Processor<T> {
    boolean process(T item);
}
