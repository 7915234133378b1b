package dev.countersign.host;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.stream.JsonReader;
import java.io.IOException;
import java.io.StringReader;
import java.util.List;

/** One host message: a JSON object with a version and a type. */
record Message(JsonObject fields) {
    private static final int VERSION = 1;

    static Message of(String type) {
        return new Message(new JsonObject()).with("v", VERSION).with("type", type);
    }

    /** A part of a message. */
    static Message item() {
        return new Message(new JsonObject());
    }

    static Message parse(String line) {
        return new Message(JsonParser.parseString(line).getAsJsonObject());
    }

    /** Reads no further than the type, since most lines only pass through. A malformed line has the type "". */
    static String typeOf(String line) {
        try (JsonReader reader = new JsonReader(new StringReader(line))) {
            reader.beginObject();
            while (!reader.nextName().equals("type")) {
                reader.skipValue();
            }
            return reader.nextString();
        } catch (IOException | IllegalStateException malformed) {
            return "";
        }
    }

    /** Null leaves the field out. */
    Message with(String name, String value) {
        if (value != null) {
            fields.addProperty(name, value);
        }
        return this;
    }

    Message with(String name, long value) {
        fields.addProperty(name, value);
        return this;
    }

    Message with(String name, boolean value) {
        fields.addProperty(name, value);
        return this;
    }

    Message with(String name, JsonArray values) {
        fields.add(name, values);
        return this;
    }

    boolean is(String name) {
        return fields.has(name) && fields.get(name).getAsBoolean();
    }

    /** Null if the field is absent. */
    String text(String name) {
        return fields.has(name) ? fields.get(name).getAsString() : null;
    }

    /** 0 if the field is absent. */
    long number(String name) {
        return fields.has(name) ? fields.get(name).getAsLong() : 0;
    }

    /** Empty if the field is absent. */
    List<String> texts(String name) {
        if (!fields.has(name)) {
            return List.of();
        }
        return fields.getAsJsonArray(name).asList().stream().map(JsonElement::getAsString).toList();
    }

    String line() {
        return fields.toString();
    }
}
