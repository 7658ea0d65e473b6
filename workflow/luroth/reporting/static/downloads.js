// Handles the links to files, which may be absent if the page was sent without its directory.

/** Save the gzipped, base64-encoded copy of the file in `link`'s data-gzip attribute. */
async function saveEmbeddedFile(link) {
  const bytes = Uint8Array.from(atob(link.dataset.gzip), (character) => character.charCodeAt(0));
  const blob = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: link.download }).click();
}

/** Follow `link` if the page's directory is present. A file: page can test that only with an image. */
function openLinkedFile(link) {
  Object.assign(new Image(), {
    onload: () => location.assign(link.href),
    onerror: () => link.replaceWith(d3.create("span").attr("role", "status").text(`${link.textContent} (not sent with this page)`).node()),
    src: document.body.dataset.probeUrl,
  });
}

for (const link of document.querySelectorAll("main a[href]:not([href^='#'], [href*=':'])")) {
  const handleClick = link.dataset.gzip ? saveEmbeddedFile : document.body.dataset.probeUrl && openLinkedFile;
  if (!handleClick) continue;
  link.addEventListener("click", (event) => {
    event.preventDefault();
    handleClick(link);
  });
}
