import { check, init, scan } from "../dist/index.js";

/** @import { Provider, Request } from "../dist/index.js" */

await init(fetch("../pkg/txguard_wasm_bg.wasm"));

/**
 * @param {string} id
 * @param {(input: string) => unknown} judge
 */
function onClick(id, judge) {
  const button = /** @type {HTMLButtonElement} */ (document.getElementById(id));
  const input = /** @type {HTMLTextAreaElement} */ (document.getElementById("input"));
  const result = /** @type {HTMLElement} */ (document.getElementById("result"));
  button.disabled = false;
  button.onclick = async () => {
    result.textContent = "";
    try {
      result.textContent = JSON.stringify(await judge(input.value), null, 2);
    } catch (error) {
      result.textContent = String(error);
    }
  };
}

onClick("scan", scan);
onClick("check", (input) => {
  const { ethereum } = /** @type {{ ethereum?: Provider }} */ (window);
  if (!ethereum) throw new Error("this browser has no wallet to ask for state");
  return check(/** @type {Request} */ (JSON.parse(input)), ethereum);
});
