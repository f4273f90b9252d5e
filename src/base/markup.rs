//! Text inside XML and HTML.

/// XML 1.0 cannot hold most control characters even as references, so those are spelled out.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\r' => escaped.push_str("&#13;"),
            '\n' | '\t' => escaped.push(character),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_and_control_characters_stay_text() {
        assert_eq!(
            super::escape("</system-out>]]> \"a\" & é\x1b[0m\0\r\n"),
            "&lt;/system-out&gt;]]&gt; &quot;a&quot; &amp; é\\u{1b}[0m\\u{0}&#13;\n"
        );
    }
}
