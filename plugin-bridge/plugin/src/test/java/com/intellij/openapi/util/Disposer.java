package com.intellij.openapi.util;

import com.intellij.openapi.Disposable;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** Takes the declaration's place in tests: what is disposed of takes its children along. */
public final class Disposer {
    private static final Map<Disposable, List<Disposable>> CHILDREN = new IdentityHashMap<>();

    private Disposer() {}

    public static Disposable newDisposable(String name) {
        return name::length;
    }

    public static void register(Disposable parent, Disposable child) {
        CHILDREN.computeIfAbsent(parent, first -> new ArrayList<>()).add(child);
    }

    public static void dispose(Disposable disposable) {
        CHILDREN.getOrDefault(disposable, List.of()).forEach(Disposer::dispose);
        disposable.dispose();
    }
}
