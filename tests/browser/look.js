// node look.js CHROMIUM URL DIRECTORY [TABLE]
// Opens the status page, saves light.png and dark.png, clicks on TABLE, and prints what it saw.
import { chromium } from "playwright-core";

const [executablePath, url, directory, table] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  chromiumSandbox: process.getuid?.() !== 0,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ],
});

// Runs in the page. How far each band's strongest colour is from the background.
function heatOfBands(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const cold = getComputedStyle(canvas).getPropertyValue("--cold").trim();
  const red = Number.parseInt(cold.slice(1, 3), 16);
  const bands = new Array(canvas.height).fill(0);
  for (let pixel = 0; pixel < data.length / 4; pixel++) {
    const band = Math.floor(pixel / canvas.width);
    bands[band] = Math.max(bands[band], Math.abs(data[4 * pixel] - red));
  }
  return bands;
}

try {
  const page = await browser.newPage({ viewport: { width: 1200, height: 860 } });
  const seen = { errors: [], requests: [] };
  page.on("pageerror", (error) => seen.errors.push(String(error)));
  page.on("console", (line) => line.type() === "error" && seen.errors.push(line.text()));
  page.on("request", (request) => seen.requests.push(request.url()));
  await page.goto(url);
  await page.waitForSelector("#verdict:is(.good, .bad)");
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await page.evaluate(() => new Promise(requestAnimationFrame));
    await page.screenshot({ path: `${directory}/${colorScheme}.png`, fullPage: true });
    seen[colorScheme] = await page.$eval("#reads", heatOfBands);
  }
  seen.text = await page.innerText("body");
  seen.bands = await page.locator("#bands li").allTextContents();
  seen.images = await page.locator("main img").count();
  if (table) {
    await page.getByRole("link", { name: table, exact: true }).click();
    await page.waitForSelector(`#focus-name:text-is("${table}")`);
    seen.families = await page.innerText("#families");
  }
  console.log(JSON.stringify(seen));
} finally {
  await browser.close();
}
