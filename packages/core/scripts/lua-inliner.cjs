// A typescript-to-lua plugin that flattens a script into one body of local variables.
//
// Redis interprets Lua, and runs a script's top level on every call. Each function then costs a closure per call,
// and each field a hash look-up: together, more than half of a decision. So this plugin
//   - puts constants and function bodies where they are used;
//   - turns the one Step, State and Rule that a script holds into a local variable per field;
//   - spells Math.floor, min and max with operators.
// It changes no behaviour: the same source compiles, and runs, without it.
const ts = require('typescript');
const lua = require('typescript-to-lua');

/** Each flattened type, by a field that only it has. */
const SINGLETONS = { verdict: 'step', spent: 'state', maxWaitMs: 'rule' };

const id = (name) => lua.createIdentifier(name);
const declare = (name, value) => lua.createVariableDeclarationStatement(id(name), value);
const assign = (name, value) => lua.createAssignmentStatement(id(name), value);
const isTopLevel = (node) => ts.isVariableDeclaration(node) && ts.isSourceFile(node.parent.parent.parent);
const isConstant = (node) => isTopLevel(node) && /^[A-Z_\d]+$/.test(node.name.getText()) && node.initializer;
const namesOf = ({ name }) => name.elements?.map((element) => element.name) ?? [name];
const declares = (node, text) =>
  ((ts.isVariableDeclaration(node) || ts.isParameter(node)) &&
    namesOf(node).some((name) => name.text === text)) ||
  ts.forEachChild(node, (child) => declares(child, text));
const staysAFunction = (node) => ts.getJSDocTags(node).some((tag) => tag.tagName.text === 'noInline');
const fail = (node, problem) => {
  throw new Error(`Cannot inline "${node.getText().slice(0, 60)}": ${problem}.`);
};

function createInliner() {
  /** The calls being inlined, innermost last. */
  const frames = [];
  /** What each parameter and local constant stands for, in the body that is being inlined. */
  const bound = new Map();
  let temporaries = 0;
  const temporary = () => `t${++temporaries}`;

  const declarationOf = (node, { checker }) => checker.getSymbolAtLocation(node)?.valueDeclaration;

  function singletonOf(node, { checker }) {
    const type = checker.getApparentType(checker.getTypeAtLocation(node));
    return Object.entries(SINGLETONS).find(([field]) => type.getProperty(field))?.[1];
  }

  /** The function that an expression is known to be, if any. */
  function functionOf(node, context) {
    if (ts.isArrowFunction(node)) return node;
    const declaration = ts.isIdentifier(node) && declarationOf(node, context);
    if (!declaration) return undefined;
    if (ts.isFunctionDeclaration(declaration))
      return declaration.body && !staysAFunction(declaration) ? declaration : undefined;
    return frames.findLast(({ passed }) => passed.has(declaration))?.passed.get(declaration);
  }

  /** True for one of the constants of `const [a, b] = ...`. */
  function isUnpacked(node, context) {
    const declaration = ts.isIdentifier(node) && declarationOf(node, context);
    return declaration && ts.isBindingElement(declaration) && ts.isArrayBindingPattern(declaration.parent);
  }

  /** Gives a parameter or a constant a name that nothing can hide. A value that cannot change needs no copy. */
  function bind(declaration, expression, context) {
    const value = context.transformExpression(expression);
    const staysVisible = ts.isParameter(declaration) && !declares(declaration.parent.body, value.text);
    // Nothing that holds one of the rule's fields goes on to load another rule.
    const settled =
      lua.isNumericLiteral(value) ||
      (lua.isIdentifier(value) &&
        (/^(t\d+$|rule[_A-Z])/.test(value.text) || (staysVisible && isUnpacked(expression, context))));
    const name = settled ? value : id(temporary());
    if (!settled) context.addPrecedingStatements(declare(name.text, value));
    return () => bound.set(declaration, name);
  }

  /** Runs `transform` on the callee's body, with its parameters bound. */
  function enter(frame, args, context, transform) {
    const bindings = frame.callee.parameters.flatMap((parameter, index) => {
      if (ts.isArrowFunction(args[index]))
        fail(args[index], "the callee's variables could hide those it reads");
      const known = functionOf(args[index], context);
      if (known) frame.passed.set(parameter, known);
      if (known || parameter.name.text.startsWith('_') || singletonOf(parameter, context)) return [];
      return bind(parameter, args[index], context);
    });
    // Only now, since an argument may itself call this function.
    for (const apply of bindings) apply();
    frames.push(frame);
    const result = transform(frame.callee.body);
    frames.pop();
    return result;
  }

  /** The statements of a call. `onReturn` gives those that take the returned expression. */
  function expand(callee, args, context, onReturn) {
    const frame = { callee, passed: new Map(), onReturn, leavesEarly: false };
    context.pushPrecedingStatements();
    const body = enter(frame, args, context, (node) =>
      ts.isBlock(node) ? context.transformStatements(node) : returning(node, frame, context),
    );
    const block = [...context.popPrecedingStatements(), ...body];
    const once = lua.createBooleanLiteral(true);
    return [
      frame.leavesEarly
        ? lua.createRepeatStatement(lua.createBlock(block), once)
        : lua.createDoStatement(block),
    ];
  }

  /** A call to a function that is one `return` becomes that expression. */
  function substitute(call, context) {
    const callee = functionOf(call.expression, context);
    const [only, ...others] = callee?.body.statements ?? [];
    if (!only || others.length > 0 || !ts.isReturnStatement(only)) return undefined;
    return enter({ callee, passed: new Map() }, call.arguments, context, () =>
      context.transformExpression(only.expression),
    );
  }

  function returning(expression, frame, context) {
    context.pushPrecedingStatements();
    const statements = frame.onReturn(expression);
    return [...context.popPrecedingStatements(), ...statements];
  }

  /** Expands `f(...)`, or `choose(...).f(...)` where `choose` returns one of the top-level objects. */
  function expandCall(call, context, onReturn) {
    const target = call.expression;
    const direct = functionOf(target, context);
    if (direct) return expand(direct, call.arguments, context, onReturn);
    if (!ts.isPropertyAccessExpression(target)) return undefined;
    const methodOf = (object) => {
      const declaration = ts.isIdentifier(object) && declarationOf(object, context);
      const method =
        declaration &&
        isTopLevel(declaration) &&
        declaration.initializer?.properties?.find(({ name }) => name.text === target.name.text);
      return method?.initializer && functionOf(method.initializer, context);
    };
    const expandOn = (object) => {
      if (methodOf(object)) return expand(methodOf(object), call.arguments, context, onReturn);
      const choose = ts.isCallExpression(object) && functionOf(object.expression, context);
      if (!choose) return undefined;
      return expand(
        choose,
        object.arguments,
        context,
        (chosen) => expandOn(chosen) ?? fail(chosen, 'it is no top-level object'),
      );
    };
    return expandOn(target.expression);
  }

  function arithmetic(call, context) {
    const operation = /^Math\.(floor|min|max)$/.exec(call.expression.getText())?.[1];
    if (!operation) return undefined;
    const [result, ...others] = call.arguments.map((argument) => {
      const name = temporary();
      context.addPrecedingStatements(declare(name, context.transformExpression(argument)));
      return name;
    });
    const { SubtractionOperator, ModuloOperator, LessThanOperator, GreaterThanOperator } = lua.SyntaxKind;
    if (operation === 'floor') {
      const fraction = lua.createBinaryExpression(id(result), lua.createNumericLiteral(1), ModuloOperator);
      return lua.createBinaryExpression(id(result), fraction, SubtractionOperator);
    }
    for (const other of others) {
      const beats = lua.createBinaryExpression(
        id(other),
        id(result),
        operation === 'min' ? LessThanOperator : GreaterThanOperator,
      );
      context.addPrecedingStatements(
        lua.createIfStatement(beats, lua.createBlock([assign(result, id(other))])),
      );
    }
    return id(result);
  }

  /** `=`, chained or not, `+=` and `-=` on a flattened field. The compiler would reach for the object. */
  function assignField(node, context) {
    const sign = ts.isBinaryExpression(node) && node.operatorToken.getText();
    if (!['=', '+=', '-='].includes(sign) || !ts.isPropertyAccessExpression(node.left)) return undefined;
    if (!singletonOf(node.left.expression, context)) return undefined;
    const { text } = context.transformExpression(node.left);
    const right = assignField(node.right, context) ?? context.transformExpression(node.right);
    const operator = sign === '+=' ? lua.SyntaxKind.AdditionOperator : lua.SyntaxKind.SubtractionOperator;
    context.addPrecedingStatements(
      assign(text, sign === '=' ? right : lua.createBinaryExpression(id(text), right, operator)),
    );
    return id(text);
  }

  /** An inlined body would see a caller's local where it means a top-level variable of the same name. */
  function checkShadowing(file) {
    const topLevel = new Set(
      file.statements
        .flatMap((each) => each.declarationList?.declarations ?? [])
        .flatMap(namesOf)
        .map(({ text }) => text),
    );
    for (const name of Object.values(SINGLETONS)) topLevel.delete(name);
    const visit = (node) => {
      const local =
        (ts.isVariableDeclaration(node) && !isTopLevel(node)) || (ts.isParameter(node) && node.parent.body);
      if (local && namesOf(node).some(({ text }) => topLevel.has(text)))
        fail(node, 'it hides a top-level variable');
      ts.forEachChild(node, visit);
    };
    visit(file);
  }

  const { SyntaxKind: Kind } = ts;
  const visitors = {
    [Kind.SourceFile](file, context) {
      checkShadowing(file);
      return context.superTransformNode(file)[0];
    },
    [Kind.FunctionDeclaration]: (node, context) =>
      functionOf(node.name, context) ? [] : context.superTransformStatements(node),
    [Kind.VariableStatement](node, context) {
      const [declaration] = node.declarationList.declarations;
      const { initializer } = declaration;
      const names = namesOf(declaration);
      const singleton = names.every((each) => singletonOf(each, context)) && singletonOf(names[0], context);
      if (singleton && isTopLevel(declaration)) {
        return initializer.properties
          .filter((field) => !singletonOf(field.name, context))
          .map((field) =>
            declare(`${singleton}_${field.name.text}`, context.transformExpression(field.initializer)),
          );
      }
      if (singleton)
        return (
          (initializer && ts.isCallExpression(initializer) && expandCall(initializer, context, () => [])) ||
          []
        );
      if (
        node.declarationList.flags & ts.NodeFlags.Const &&
        ts.isIdentifier(declaration.name) &&
        !isTopLevel(declaration)
      ) {
        bind(declaration, initializer, context)();
        return [];
      }
      const methodsOnly =
        isTopLevel(declaration) &&
        initializer?.properties?.every((field) => functionOf(field.initializer, context));
      return isConstant(declaration) || methodsOnly ? [] : context.superTransformStatements(node);
    },
    [Kind.Identifier](node, context) {
      const declaration = declarationOf(node, context);
      if (bound.has(declaration)) return lua.cloneNode(bound.get(declaration));
      return declaration && isConstant(declaration)
        ? context.transformExpression(declaration.initializer)
        : context.superTransformExpression(node);
    },
    [Kind.ObjectLiteralExpression](node, context) {
      // The compiler copies a shorthand's name without visiting it.
      for (const field of node.properties.filter(ts.isShorthandPropertyAssignment)) {
        const declaration = context.checker.getShorthandAssignmentValueSymbol(field).valueDeclaration;
        if (bound.has(declaration) || isConstant(declaration))
          fail(field, `write it as "${field.name.text}: ${field.name.text}"`);
      }
      return context.superTransformExpression(node);
    },
    [Kind.PropertyAccessExpression](node, context) {
      const singleton = singletonOf(node.expression, context);
      return singleton ? id(`${singleton}_${node.name.text}`) : context.superTransformExpression(node);
    },
    [Kind.ExpressionStatement]: (node, context) =>
      (assignField(node.expression, context) && []) ||
      (ts.isCallExpression(node.expression) &&
        expandCall(node.expression, context, (value) => [
          declare('_', context.transformExpression(value)),
        ])) ||
      context.superTransformStatements(node),
    [Kind.CallExpression](node, context) {
      const expression = substitute(node, context) ?? arithmetic(node, context);
      if (expression) return expression;
      const result = temporary();
      const keep = (value) =>
        (ts.isCallExpression(value) && expandCall(value, context, keep)) || [
          assign(result, context.transformExpression(value)),
        ];
      const statements = expandCall(node, context, keep);
      if (!statements) return context.superTransformExpression(node);
      context.addPrecedingStatements([declare(result), ...statements]);
      return id(result);
    },
    [Kind.ReturnStatement](node, context) {
      const owner = ts.findAncestor(node, ts.isFunctionLike);
      const frame = frames.findLast(({ callee }) => callee === owner);
      if (!frame) return context.superTransformStatements(node);
      if (ts.findAncestor(node, (outer) => (outer === owner ? 'quit' : ts.isIterationStatement(outer))))
        fail(node, 'it is in a loop');
      const statements = node.expression ? returning(node.expression, frame, context) : [];
      if (owner.body.statements.at(-1) === node) return statements;
      frame.leavesEarly = true;
      return [...statements, lua.createBreakStatement()];
    },
  };
  const afterPrint = (_program, _options, _host, files) => {
    const missed = files.map(({ code }) => /.*\b(step|state|rule)\b.*/.exec(code)?.[0]).find(Boolean);
    if (missed) throw new Error(`An object was flattened and is still used: ${missed.trim()}`);
  };
  return { visitors, afterPrint };
}

module.exports = { createInliner };
