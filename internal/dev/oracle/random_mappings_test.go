package oracle

import (
	"encoding/json"
	"strings"
)

func (d *capacityDice) addMappings() {
	d.maybe(25, "queue-mappings-override.enable", true)
	var legacy []string
	var rules []object
	for range d.between(1, 4) {
		legacy, rules = append(legacy, d.legacyMapping()), append(rules, d.jsonMapping())
	}
	if d.chance(50) {
		d.set("queue-mappings", strings.Join(legacy, ","))
		return
	}
	text, _ := json.Marshal(object{"rules": rules})
	d.set("mapping-rule-format", "json")
	d.set("mapping-rule-json", string(text))
}

// target returns a leaf, or a queue to be created.
func (d *capacityDice) target() string {
	if len(d.leaves) == 0 || len(d.creators) > 0 && d.chance(50) {
		return pick(d.dice, d.creators...) + pick(d.dice, ".%user", ".%primary_group", ".n1")
	}
	return pick(d.dice, d.leaves...)
}

func (d *capacityDice) legacyMapping() string {
	return pick(d.dice,
		"u:"+pick(d.dice, users...)+":"+d.target(), "g:"+pick(d.dice, "g1", "g2", "a", "b")+":"+d.target(),
		"u:%user:"+pick(d.dice, d.target(), "%user", "%primary_group", "%secondary_group", "%primary_group.%user"))
}

func (d *capacityDice) jsonMapping() object {
	rule := pick(d.dice,
		object{"type": "user", "matches": "*"}, object{"type": "user", "matches": pick(d.dice, users...)},
		object{"type": "group", "matches": pick(d.dice, "g1", "g2", "a", "b")},
		object{"type": "application", "matches": pick(d.dice, "j1", "j2", "j3")})
	rule["policy"] = pick(d.dice, "custom", "custom", "custom", "specified", "reject", "defaultQueue", "user",
		"primaryGroup", "secondaryGroup", "primaryGroupUser", "secondaryGroupUser", "applicationName",
		"setDefaultQueue")
	switch rule["policy"] {
	case "custom":
		rule["customPlacement"] = d.target()
	case "setDefaultQueue":
		rule["value"] = d.target()
	case "specified", "reject", "defaultQueue":
	default:
		if d.chance(60) {
			rule["parentQueue"] = pick(d.dice, append([]string{"root"}, d.creators...)...)
		}
	}
	if d.chance(60) {
		rule["fallbackResult"] = pick(d.dice, "skip", "reject", "placeDefault")
	}
	if d.chance(15) {
		rule["create"] = false
	}
	return rule
}
