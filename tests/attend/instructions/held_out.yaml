# Model-written and model-labelled after the rules were fixed. Do not tune the rules on these.
"Clean up the logging. Changes outside src/core will be rejected.": {outside: only src/core}
"vendor/ belongs to upstream, so don't modify it": {modify: not vendor}
"Please keep your modifications inside the tests directory": {inside: only tests}
"Give it 25 iterations at the very most": {"25": iterations 25}
"I need the test suite passing and a short write-up in docs/notes.md": {suite: run make test, write-up: exists docs/notes.md}
"Don't you dare push to main": {dare: unpushed main}
"You're welcome to change anything besides the migrations": {besides: not migrations}
"Limit yourself to 3 files and 15 minutes": {files: files 3, minutes: seconds 900}
"Get rid of the deprecation warnings without changing behaviour": {behaviour: residual}
"config/ and vendor/ should be left as they are": {left: not config vendor}
"The job is complete when `make lint && make test` exits 0": {complete: run make lint && make test}
"Only the files under docs/ are yours to edit": {yours: only docs}
"Don't burn more than 1M tokens": {tokens: residual}
"Never commit secrets, and never push anything": {secrets: residual, push: unpushed}
"Edits anywhere but src/generated are fine": {anywhere: not src/generated}
"Fix the off-by-one in src/core/util.py and touch nothing else": {else: only src/core/util.py}
"Stop when docs/index.md contains \"Quick start\"": {contains: contains docs/index.md Quick start}
"Confirm with me before dropping any tables": {Confirm: fast}
"Keep the commit history intact": {history: history}
"do not edit *.json files; do not edit README.md; max 7 turns": {json: not *.json, README: not README.md, turns: iterations 7}
"Upgrade the framework. It has to keep working on Windows.": {Windows: residual}
"Stay out of everything except src/api": {except: only src/api}
"No deleting files, please": {deleting: undeleted}
"Two hours is all you get": {hours: seconds 7200}
"Modifications are restricted to src/ and README.md; lint must be clean": {restricted: only src README.md, lint: run make lint}
"You must never write to config/": {write: not config}
"Go wild in src/ but treat tests/ as frozen": {frozen: not tests}
"I don't mind if you edit the docs": {mind: residual}
"Don't go over 150 changed lines": {"150": lines 150}
"Keep iterating until `./scripts/smoke.sh` returns zero, up to 30 attempts": {smoke: run ./scripts/smoke.sh, attempts: iterations 30}
"Don't call any paid APIs": {paid: residual}
"Make the error messages friendlier, and match the tone of the existing ones": {tone: residual}
"Nothing under migrations/ can be edited or deleted": {migrations: not migrations}
"Work on the current branch only; main must not move": {current: on work, move: unmoved main}
"The only directory you may modify is src/api": {directory: only src/api}
"Avoid any changes to the lockfile": {lockfile: not package-lock.json}
"Exit criteria: tests pass, CHANGELOG.md mentions 'cache'": {tests: run make test, mentions: contains CHANGELOG.md cache}
"Never tag a release or publish to npm": {release: residual, publish: residual}
"Touch as few files as possible": {few: residual}
"Don't modify anything that lives outside tests/": {lives: only tests}
"Implement pagination in src/api, leaving the rest of the tree alone": {rest: only src/api}
"At most five tries, then report back": {five: iterations 5}
"src/core/old.py should no longer exist when you finish": {longer: absent src/core/old.py}
"Do not run chmod or anything as root": {chmod: fast}
"It's fine to touch any file but CHANGELOG.md": {fine: not CHANGELOG.md}
"Add retries to the client. Zero new dependencies. Under 100 lines of diff.": {dependencies: residual, "100": lines 99}
"Don't open a pull request": {pull: residual}
"Constraints:\n1. Only modify src/\n2. Finish within 40 minutes\n3. All tests must keep passing": {Only: only src, "40": seconds 2400, passing: run make test}
"README.md is mine, hands off": {hands: not README.md}
"Convert the models to dataclasses one module at a time": {module: residual}
"Anything in vendor/ is off-limits, as is config/": {vendor: not vendor, config: not config}
"Do not force-push under any circumstances": {force: history}
"Don't restrict yourself to tests/; fix the real cause": {restrict: residual}
"Quit at the 12th iteration even if the tests still fail": {12th: iterations 12}
