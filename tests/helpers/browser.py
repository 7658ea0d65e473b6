"""Constants for the tests that open a report in Chromium."""

PHONE_WIDTH, LAPTOP_WIDTH = 360, 1280
OPEN_ALL_DETAILS = "document.querySelectorAll('details').forEach(details => details.open = true)"


FIND_OFF_SCREEN_TEXT = """texts => texts.filter(text => {
  const {left, right} = text.getBoundingClientRect()
  return left < 0 || right > innerWidth
}).map(text => text.textContent)"""
