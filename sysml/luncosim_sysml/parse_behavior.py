"""The grammar of actions, states and transitions. Their structure is kept; they are never evaluated."""

from abc import ABC

from luncosim_sysml.elements import Element, Reference
from luncosim_sysml.parse_declarations import SPECIALIZATION_STARTS, DeclarationParser
from luncosim_sysml.tokens import NAME, words

NODE_STARTS = words("accept send assign terminate if while loop for")


class BehaviorParser(DeclarationParser, ABC):
    def node(self, element: Element) -> None:
        """An action node, from its keyword to the end of its body."""
        element.kind = "action"
        if self.accept("if"):
            self.expression()
            self.after_guard(element)
        elif self.kind in ("while", "loop"):
            if self.take() == "while":
                self.expression()
            self._block(element)
            if self.accept("until"):
                self.expression()
                self.expect(";")
        elif self.accept("for"):
            self.declaration(element.add(Element("ref", self.here())))
            self.expect("in")
            self.expression()
            self._block(element)
        else:
            self._simple_node(element)
            if self.kind in ("if", "do", "then"):
                self._transition_rest(element)
            else:
                self.body(element)

    def after_guard(self, element: Element) -> None:
        """What follows `if condition`: a transition's target, or branches."""
        if self.kind in ("do", "then"):
            self._transition_rest(element)
            return
        self._block(element)
        while self.kind == "else" and self.peek() in ("if", "{", "action"):
            self.take()
            if not self.accept("if"):
                self._block(element)
                return
            self.expression()
            self._block(element)

    def transition(self, element: Element) -> None:
        if self.reaches(("first", "<", *SPECIALIZATION_STARTS), past=(NAME,)):
            self.declaration(element)
            self.expect("first")
        if self.kind is NAME:
            element.sources = (self.reference(),)
        if self.kind == "accept":
            self._simple_node(element)
        self._transition_rest(element)

    def _transition_rest(self, element: Element) -> None:
        element.kind = "transition"
        if self.accept("if"):
            self.expression()
        if self.accept("do"):
            effect = element.add(Element("action", self.here(), role="do"))
            if self.accept("action"):
                self.declaration(effect)
            elif self.kind is NAME:
                effect.references = (self.reference(),)
                self.specializations(effect)
            self.value(effect)
            if self.kind in ("accept", "send", "assign"):
                self._simple_node(effect)
            if self.kind == "{":
                self.body(effect)
        self.expect("then")
        element.targets = (self.end(),)
        self.body(element)

    def _simple_node(self, element: Element) -> None:
        word = self.take()
        if word == "accept":
            if self.kind not in ("at", "after", "when"):
                self.payload(element)
            if self.kind in ("at", "after", "when"):
                self.take()
                self.expression()
        elif self.kind not in (";", "{", "via", "to"):
            named = self.expression()
            if word == "assign" and isinstance(named, Reference):
                element.targets = (named,)
        if word == "assign":
            self.expect(":=")
            self.expression()
        for preposition in ("via", "to"):
            if self.accept(preposition):
                self.expression()

    def _block(self, owner: Element) -> None:
        block = owner.add(Element("action", self.here()))
        if self.accept("action"):
            self.declaration(block)
        if self.kind != "{":
            raise self.unexpected("'{'")
        self.body(block)
