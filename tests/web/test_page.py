"""The workbench's page in headless Chromium. The tests share one browser, since starting it is most of the cost."""

import unittest

from browser import CONTROL, ENTER, ESCAPE, Browser
from client import Workbench
from served import MARKUP, new_folder, shop


class Page(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, *arguments: object) -> Workbench:
        self.folder = new_folder()
        workbench = Workbench(*arguments, folder=self.folder)
        self.addCleanup(workbench.close)
        self.browser.open(workbench.url)
        return workbench

    def tearDown(self) -> None:
        self.assertEqual(self.browser.run("return document.querySelectorAll('img').length"), 1)
        self.assertEqual(self.browser.errors(), [])

    def answer(self, key: str, text: str) -> None:
        self.browser.press(key)
        self.browser.find("dialog")
        self.browser.press(text + ENTER)
        self.browser.wait("!document.querySelector('dialog')")

    def test_reading_and_editing(self) -> None:
        workbench, page = self.open(shop()), self.browser
        page.click(".c a", "price_of")
        page.find("h1", "price_of")
        self.assertIn(workbench.addresses()["price_of"], page.run("return location.hash"))
        page.click(".c .import", "printf")
        page.find(".assembly .chosen", "printf")

        page.click(".c .local")
        self.answer("n", "label")
        page.click(".c .local", "label")
        self.answer("y", "const char *")
        page.click(".c .data", "sales")
        self.answer("n", "takings")
        page.find(".assembly .data", "takings")
        page.click(".c .data", "takings")
        self.answer(";", "<img> adds up")
        page.find(".c .comment", "<img> adds up")
        page.click(".c a", "price_of")
        self.answer("n", "cost")
        page.find("#sidebar .row", "cost")
        page.find(".c .line", "cost(const char *label)")
        self.assertIn("takings", (self.folder / "shop.notes").read_text())

        self.answer("x", "")
        page.find(".c .chosen", "cost(")
        page.press("z", holding=CONTROL)
        page.find(".c .chosen", "price_of(")
        page.press(ESCAPE)
        page.find("h1", "price_of")
        page.press(" ")
        page.find(".edge.taken")
        self.answer("g", "main")
        page.find("h1", "main")
        page.press("c")
        page.click(".node", MARKUP)
        page.find("h1", MARKUP)
        page.press("sonerror")
        page.click("#sidebar .row", "</script><img")
        page.click("dialog .row", MARKUP)
        page.find(".c .chosen", "</script><img")

    def test_a_new_type_spreads_and_leads_to_its_definition(self) -> None:
        workbench, page = self.open(shop()), self.browser
        page.click(".c a", "price_of")
        page.find("h1", "price_of")
        workbench.post("edit", add=["struct item { char label[8]; int stock; };"])
        self.answer("y", "int price_of(struct item *wanted)")
        page.find(".c .line", "struct item *wanted")
        page.wait("document.getElementById('draft').hidden")
        self.assertFalse(workbench.ask("notes")["is_draft"])
        page.click(".c .type", "item")
        page.press(ENTER)
        page.find(".line.chosen", "struct item {")

    def test_matches_names_and_density(self) -> None:
        self.open(shop("-s"), shop("-DUPDATED"))
        page = self.browser
        page.click(".matches .row", "price_of")
        page.find(".line.added", "nothing costs that much")
        page.click("#views button", "Names")
        page.click("button", "Accept all")
        page.find("#sidebar .row", "price_of")
        page.click("#views button", "Density")
        page.find(".report svg")
        page.find("tr.indirect", "ret")
