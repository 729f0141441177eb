// The file itself. Users' text is only ever inside the blocks, in base64, and in the title.
#include "report/html/page.h"
#include "report/render/text.h"

static const char body[] =
#include "report/html/body.inc"
    ;
static const char style[] =
#include "report/html/style.inc"
    ;
static const char script[] =
#include "report/html/script.inc"
    ;

static char *digest_of(const char *text)
{
    uint8_t digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void rk_page_print(const RkPage *page, const char *title, FILE *out)
{
    g_autofree char *harmless = rk_text_harmless(title), *escaped = g_markup_escape_text(harmless, -1);
    g_autofree char *style_digest = digest_of(style), *script_digest = digest_of(script);
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; img-src data:; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>%s - Reckon</title>\n<style>%s</style>\n</head>\n<body "
            "aria-busy=\"true\">\n%s",
            style_digest, script_digest, escaped, style, body);
    for (size_t i = 0; i < page->blocks->len; i++) {
        gsize size;
        const guchar *bytes = g_bytes_get_data(page->blocks->pdata[i], &size);
        g_autofree char *encoded = g_base64_encode(bytes, size);
        fprintf(out, "<script type=\"application/octet-stream\">%s</script>\n", encoded);
    }
    fprintf(out, "<script type=\"module\">%s</script>\n</body>\n</html>\n", script);
}
