package dev.countersign.host;

/** A copy of the conversation {@code session}, which ends before the prompt {@code before}. */
public record Fork(String session, String before) {}
