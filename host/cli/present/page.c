/* The HTML page: its style, its text and its tables. */
#include "cli/present/html.h"

#include <percl/status.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const char style[] =
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2128;background:#fff;max-width:1040px;"
    "margin:28px auto;padding:0 20px}\n"
    "h1{font-size:24px;margin:0 0 16px;overflow-wrap:anywhere}h1 span{font-weight:400}\n"
    "h2{font-size:17px;margin:30px 0 4px}\n"
    "p,footer{color:#555e69;font-size:13.5px;margin:0 0 10px}footer{margin-top:36px}\n"
    /* A shadow at the right edge shows while more of a table lies beyond it. */
    ".scroll{overflow-x:auto;margin-bottom:14px;background:linear-gradient(#fff,#fff) 100% 0/16px "
    "100% no-repeat local,linear-gradient(90deg,#fff0,#0003) 100% 0/14px 100% no-repeat}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:3px 22px 3px 0;text-align:left;vertical-align:top}th{font-weight:600}\n"
    "thead th{border-bottom:1px solid #aab1ba}.n{text-align:right;white-space:nowrap}\n"
    ".figures{display:flex;flex-wrap:wrap;gap:0 32px}.figures>section{flex:0 1 504px;min-width:0}\n"
    ".figures>.wide{flex-basis:100%}.figures>.fit{flex-basis:auto}\n"
    ".panels{display:grid;grid-template-columns:repeat(auto-fill,minmax(230px,1fr));gap:10px}\n"
    "figure{margin:0}figcaption{font-size:13px;text-align:center;padding-left:16%}\n"
    "svg{display:block;max-width:100%;height:auto;font-size:12px}\n"
    "svg text{fill:#39414b}.grid{stroke:#e6e9ed}.frame{fill:none;stroke:#aab1ba}\n"
    ".line{fill:none;stroke-linejoin:round;stroke-linecap:round}\n"
    ".region{fill-opacity:.2;fill-rule:evenodd;stroke:#555e69;stroke-width:.7}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:2px 16px;font-size:13px;margin:6px 0}\n"
    ".legend svg{display:inline;vertical-align:-2px;margin-right:5px}\n"
    ".matrix{font-size:12px}.matrix th{padding:2px 8px;font-weight:400;white-space:nowrap}\n"
    ".matrix td{padding:4px 3px;min-width:22px;text-align:center;vertical-align:middle;"
    "border:1px solid #e6e9ed}\n"
    ".matrix thead th{border:0;text-align:center;vertical-align:bottom}\n"
    ".matrix tbody th{text-align:right;vertical-align:middle;white-space:normal;max-width:13em;"
    "overflow-wrap:break-word}.matrix .axis{font-weight:600}\n"
    ".matrix .up{writing-mode:vertical-rl;transform:rotate(180deg);display:inline-block}\n"
    ".cards{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:10px;"
    "margin:8px 0 16px}\n"
    ".cards div{border:1px solid #d5dae0;border-radius:6px;padding:9px 12px;font-size:13px}\n"
    ".cards b{display:block;font-size:24px}.cards small{color:#555e69;font-size:13px}\n"
    ".lead{font-size:15px;color:inherit}p,li,h2,.legend,.wrap td,.wrap th{overflow-wrap:anywhere}\n"
    ".notices{background:#fff6e0;border-radius:6px;padding:10px 12px 10px 30px;margin:8px 0}\n"
    ".nowrap td{white-space:nowrap}.wrap th{min-width:6em;max-width:12em}\n"
    ".wrap td{min-width:4.5em}.wrap td:last-child{min-width:8em}\n"
    ".labels td:first-child{min-width:6em}.labels tr .n{min-width:0}"
    ".labels th.n{white-space:normal;overflow-wrap:normal}\n"
    ".bars{width:100%;font-size:13.5px}.bars td,.bars th{padding:2px 10px 2px 0}\n"
    ".bars th{font-weight:400;width:32%;overflow-wrap:anywhere}.bars td{vertical-align:middle}\n"
    ".bars svg{width:100%;height:12px}.bars .n{width:1%}\n"
    "@media(max-width:480px){body{padding:0 12px}svg{font-size:14px}th,td{padding-right:12px}\n"
    ".matrix tbody th{max-width:7em}}\n"
    ".roomy{font-size:14px}.roomy td{padding:10px 8px;min-width:34px}\n";

typedef struct {
    utf8proc_int32_t code; /* negative for a byte that is not UTF-8 */
    size_t bytes, width;
} character;

static character character_at(const char *text) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    return length < 0 ? (character){-1, 1, 1}
                      : (character){code, (size_t)length, utf8proc_charwidth(code) == 2 ? 2 : 1};
}

/* Gives the end of the longest start of the text that is at most `most` wide. */
static const char *skip_width(const char *text, size_t most) {
    for (size_t width = 0; *text;) {
        const character next = character_at(text);
        if ((width += next.width) > most) {
            break;
        }
        text += next.bytes;
    }
    return text;
}

static void write_escaped(FILE *out, const char *text, const char *end) {
    while (text < end) {
        const character next = character_at(text);
        const utf8proc_int32_t code = next.code;
        if (code < 0) {
            fputs("\xEF\xBF\xBD", out); /* the replacement character */
        } else if ((code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069)) {
            fputc(' ', out); /* these would reverse the direction of the text after them */
        } else if (next.bytes > 1) {
            fwrite(text, 1, next.bytes, out);
        } else if (strchr("<>&\"'", code)) {
            fprintf(out, "&#%d;", code);
        } else {
            fputc(code < ' ' || code == 127 ? ' ' : code, out);
        }
        text += next.bytes;
    }
}

/* Long names often differ only at one end, so the middle goes. */
void percl_html(FILE *out, const char *markup, const char *text, size_t most) {
    const char *place = strstr(markup, "%s");
    fwrite(markup, 1, (size_t)(place - markup), out);
    size_t width = 0;
    const char *end = text;
    while (*end) {
        const character next = character_at(end);
        width += next.width;
        end += next.bytes;
    }
    if (width > most) {
        write_escaped(out, text, skip_width(text, most - most / 3));
        fputs("…", out);
        text = skip_width(text, width - most / 3);
    }
    write_escaped(out, text, end);
    fputs(place + 2, out);
}

bool percl_page_begin(percl_page *page, const char *kind, const char *subject) {
    if (!percl_memory_open(&page->stream)) {
        return false;
    }
    FILE *out = page->stream.out;
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
            "<title>%s: ",
            kind);
    percl_html(out, "%s</title>\n", subject, SIZE_MAX);
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n<h1><span>%s</span> ", style, kind);
    percl_html(out, "%s</h1>\n", subject, SIZE_MAX);
    return true;
}

char *percl_page_end(percl_page *page) {
    fprintf(page->stream.out, "<footer>Made by percl %s.</footer>\n</body>\n</html>\n",
            percl_version());
    char *text = percl_memory_close(&page->stream);
    if (page->failed) {
        free(text);
        return NULL;
    }
    return text;
}

void percl_html_table(percl_page *page, percl_table table) {
    FILE *out = page->stream.out;
    fputs("<div class=\"scroll\"><table>\n", out);
    for (size_t row = 0; row < json_array_size(table.rows); row++) {
        const json_t *cells = json_array_get(table.rows, row);
        const bool heading = table.has_headings && row == 0;
        fputs(heading ? "<thead><tr>" : "<tr>", out);
        for (size_t column = 0; column < json_array_size(cells); column++) {
            const char *tag = heading || (!table.has_headings && column == 0) ? "th" : "td";
            const bool numeric = percl_table_is_numeric(&table, column);
            fprintf(out, "<%s%s>", tag, numeric ? " class=\"n\"" : "");
            percl_html(out, "%s", percl_table_at(&table, row, column), SIZE_MAX);
            fprintf(out, "</%s>", tag);
        }
        fputs(heading ? "</tr></thead>\n" : "</tr>\n", out);
    }
    fputs("</table></div>\n", out);
    page->failed |= !percl_table_finish(&table);
}
