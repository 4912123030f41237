// Uses the HTML report in headless Chromium, by keyboard: page.js hardened|workspace|large FILE
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [kind, file] = process.argv.slice(2);
const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v google-chrome"]).toString().trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ colorScheme: "light" });
const [url, troubles] = [pathToFileURL(file).href, []];
page.on("request", (request) => request.url() === url || troubles.push(request.url()));
page.on("pageerror", (error) => troubles.push(error.message));
page.on("console", (message) => troubles.push(message.text()));
page.on("dialog", (dialog) => troubles.push(dialog.message()) && dialog.dismiss());

const shown = () => page.$$eval(".mutant:not([hidden])", (rows) => rows.map((row) => ({ id: row.id, ...row.dataset })));
const focused = () => page.evaluate(() => document.activeElement.closest(".mutant")?.id);
const brightness = () => page.evaluate(() => +getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]);

const checks = {
  async hardened() {
    assert.equal(await page.locator("main section").first().getAttribute("id"), "bugs");
    assert.equal(await page.locator("img, iframe, #injected").count(), 0);
    assert.equal(await page.locator("script").count(), 1);
    assert.match(await page.locator("#source").textContent(), /<\/script><img id=injected src=x/);
    assert.equal(await page.locator("svg").count(), 1, "a run with no known cost has no plot of it");

    assert((await brightness()) > 200);
    await page.emulateMedia({ colorScheme: "dark" });
    assert((await brightness()) < 50);
    await page.locator("#theme").press("Enter");
    assert((await brightness()) > 200);

    const survivors = await shown();
    assert(survivors.length > 1 && survivors.every(({ group }) => ["survived", "unreached"].includes(group)));
    for (const [key, place] of [["j", 0], ["j", 1], ["k", 0]]) {
      await page.keyboard.press(key);
      assert.equal(await focused(), survivors[place].id);
    }
    await page.locator("input[value=killed]").press("Space");
    assert((await shown()).some(({ group }) => group === "killed"));

    // A kill is hidden by the filters until its test's link is followed.
    await page.locator("#tests summary").first().press("Enter");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    const gained = (await shown()).filter(({ group }) => group === "gained");
    assert.deepEqual(gained.map(({ id }) => id), [await focused()]);
  },

  async workspace() {
    const first = page.locator("main section").first();
    assert.equal(await first.getAttribute("id"), "ranking");
    const column = (selector) => first.locator(`.module > summary ${selector}`).allTextContents();
    assert.deepEqual(await column("code"), ["shop/src/fees.rs", "till/src/change.rs"]);
    assert.deepEqual(await column("> :last-child"), ["5", "3"]);
    assert.equal(await page.locator("svg").count(), 0);

    await first.locator(".module > summary").last().press("Enter");
    const link = first.locator(".module[open] .lines a").first();
    const line = (await link.textContent()).replace("line ", "");
    await link.press("Enter");
    const place = await page.evaluate(() => {
      let row = document.activeElement.closest(".mutant");
      const { top, bottom } = row.getBoundingClientRect();
      while (!row.dataset.n) row = row.previousElementSibling;
      return [row.closest(".file").id, row.dataset.n, top >= 0 && bottom <= innerHeight];
    });
    assert.deepEqual(place, ["file-till/src/change.rs", line, true]);

    await page.setViewportSize({ width: 375, height: 700 });
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },

  async large() {
    assert((await shown()).length >= 5000);
    await page.keyboard.press("/");
    await page.keyboard.type("f0123 ");
    const found = await shown();
    assert(found.length > 0 && found.length < 50);
    assert((await page.locator(".line:not([hidden])").count()) < 10);
    await page.keyboard.press("Enter");
    assert.equal(await focused(), found[0].id);
    await page.selectOption("#operator", "literal");
    assert.deepEqual(await shown(), found.filter(({ operator }) => operator === "literal"));
  },
};

try {
  await page.goto(url);
  await checks[kind]();
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}
