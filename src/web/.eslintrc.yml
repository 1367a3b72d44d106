# For the workbench's page.
root: true
extends: eslint:recommended
env: {browser: true, es2020: true}
parserOptions: {ecmaVersion: 2020, sourceType: module}
rules:
  eqeqeq: error
  max-len: [error, {code: 120}]
  no-shadow: error
  no-var: error
  prefer-const: error
  quotes: [error, single]
  semi: error
  require-atomic-updates: off  # misfires on any assignment after an await; later versions do not recommend it
  # Text from the file must never be parsed as markup.
  no-restricted-properties:
    - error
    - property: innerHTML
    - property: outerHTML
    - property: insertAdjacentHTML
