"""Headless Chromium walks through the console. Screenshots are left in the test's temporary folder."""

import contextlib
import os

import psycopg
import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.wait import WebDriverWait

from gateway.demo import tour
from tests.fixtures.demo import ADMIN_FLAGS, DEMO_POLICY, TOKEN, Site
from tests.fixtures.programs import require_program
from tests.fixtures.waiting import eventually

SCRIPT = "</textarea></pre><script>document.title=1</script>"
HOSTILE = f'SELECT name AS "{SCRIPT}" FROM hr.staff'
SWITCHES = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,1100"
)


class Browser(webdriver.Chrome):
    def find(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def press(self, label):
        page = self.find("html")
        self.find_element(By.XPATH, f"//*[self::a or self::button][normalize-space()='{label}']").click()
        WebDriverWait(self, 60, 0.05, [WebDriverException]).until(staleness_of(page))
        assert self.find_elements(By.TAG_NAME, "script") == []


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = require_program("chromium")
    for switch in [*SWITCHES.split(), *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(switch)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with Browser(options, webdriver.ChromeService(require_program("chromedriver"))) as browser:
        yield browser


def test_a_walk_through_the_console(browser, start_gateway, make_demo_database, tmp_path):
    gateway = start_gateway(make_demo_database(), DEMO_POLICY, *ADMIN_FLAGS)
    site = Site(gateway)
    with psycopg.connect(gateway.url(), autocommit=True, application_name=SCRIPT) as connection:
        for sql in [*tour.QUERIES.values(), HOSTILE]:
            with contextlib.suppress(psycopg.errors.InsufficientPrivilege):
                connection.execute(sql)
    eventually(lambda: site.metric("decision_seconds_count") == 5)

    browser.get(site.url)
    browser.find("[name=token]").send_keys("not the token")
    browser.press("Sign in")
    assert "not this gateway's token" in browser.find("main").text
    browser.save_screenshot(tmp_path / "login.png")
    browser.find("[name=token]").send_keys(TOKEN)
    browser.press("Sign in")

    asked, ran = (block.text for block in browser.find("#recent article").find_elements(By.TAG_NAME, "pre"))
    assert asked == HOSTILE and "mart.people" in ran and SCRIPT in ran
    assert browser.title == "Activity · pgintent"
    assert "hr.staff" in browser.find("#most-refused").text
    assert browser.find("svg rect.refused").size["height"] > 0
    browser.save_screenshot(tmp_path / "activity.png")

    browser.press("Open in Try")
    assert browser.find("textarea").get_property("value") == HOSTILE
    browser.press("Try it")
    assert "answered from mart.people instead of hr.staff" in browser.find("#outcome").text
    assert "hr.staff (denied)" in browser.find("#stages").text
    browser.save_screenshot(tmp_path / "try.png")

    browser.press("Make a rule")
    assert "instead: SELECT" in browser.find("#rule").text
    browser.save_screenshot(tmp_path / "rule.png")

    browser.press("Policies")
    rows = {row.text.split()[0]: row.text for row in browser.find_elements(By.CSS_SELECTOR, "#matrix tr")}
    assert "deny" in rows["hr.staff"] and "policy.yaml:9" in rows["hr.staff"]
    assert "allow" in rows["mart.people"] and "costly" in rows["raw.events"]
    browser.save_screenshot(tmp_path / "policies.png")

    browser.press("Sign out")
    browser.get(f"{site.url}/policies")
    assert browser.title == "Sign in · pgintent"
    assert [line for line in browser.get_log("browser") if line["source"] == "security"] == []
