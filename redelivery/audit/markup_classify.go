package audit

import (
	"cmp"
	"strings"

	"redeliver/redelivery/audit/model"
)

var handlerKeys = []string{
	"errorhandler", "onexception", "deadletterchannel", "defaulterrorhandler",
	"jtatransactionerrorhandler", "springtransactionerrorhandler",
}

func (r *markupReader) classify(n *node) *model.Declaration {
	if r.declared[n] != nil {
		return nil
	}
	at := r.place(n)
	class := strings.TrimPrefix(cmp.Or(n.value("class", "type"), n.text), "#class:")
	d := model.DeclarationOfClass(class, at)
	switch {
	case d != nil:
	case strings.Contains(class, "."):
		return nil // a bean of some other class
	case n.is("addresssetting"), n.parent.is("addresssetting", "addresssettings", "addressessettings"):
		d = model.NewDeclaration(model.Artemis, at)
		d.Queue = cmp.Or(n.value("match", "name"), n.name)
	case n.is(handlerKeys...) && r.isCamel(n), n.is("redeliverypolicyprofile"):
		d = model.NewDeclaration(model.Camel, at)
		d.OnException = n.is("onexception")
		kind := n.key + model.Fold(class)
		d.DeadLetterChannel = strings.Contains(kind, "deadletterchannel") && class+n.value("deadletteruri") != ""
		d.Transacted = strings.Contains(kind, "transaction")
	case n.is("redeliverypolicy") && n.within("redeliverypolicymap", "redeliveryplugin"):
		d = model.NewDeclaration(model.ClassicClient, at)
	case n.is("factoryconfiguration") && n.parent.is("activemqconnection") && n.value("maxredelivery") != "":
		// Mule's JMS connector, which has its own name for the count.
		d = model.NewDeclaration(model.ClassicClient, at)
		count := n.byKey["maxredelivery"]
		d.SetRole(model.Count, model.Value{Place: r.place(count), Name: count.name, Text: count.text})
	default:
		return r.classifyByName(n)
	}
	if d.Product == model.ClassicClient {
		d.Queue = n.value("queue")
		if n.within("redeliveryplugin") || r.withinPluginBean(n) {
			d.Product = model.ClassicPlugin
		}
	}
	return d
}

// isCamel tells Camel's handlers from an application's own keys of the same name.
func (r *markupReader) isCamel(n *node) bool {
	return r.kind == xmlFormat ||
		n.byKey["redeliverypolicy"] != nil || n.value("deadletteruri", "redeliverypolicyref") != "" ||
		n.parent.is("") && n.byKey["retrywhile"] != nil || r.mentions == model.Camel && n.parent.is("spec")
}

func (r *markupReader) withinPluginBean(n *node) bool {
	return n != nil && (strings.HasSuffix(n.value("class"), ".RedeliveryPlugin") || r.withinPluginBean(n.parent))
}

// classifyByName handles settings with no class or handler around them, by the key that leads to them.
func (r *markupReader) classifyByName(n *node) *model.Declaration {
	names := 0
	for key := range model.ClassicNames {
		if n.value(key) != "" {
			names++
		}
	}
	isPolicy := n.is("redeliverypolicy")
	if names == 0 || r.kind == xmlFormat && !isPolicy {
		return nil
	}
	path := n.path()
	product := model.ProductNamedIn(path)
	switch {
	case isPolicy && product == "" && n.parent.is("jms"),
		isPolicy && strings.HasPrefix(n.parent.value("class"), "org.apache.activemq."):
		product = model.ClassicClient
	case isPolicy || n.parent == nil:
		product = cmp.Or(product, r.mentions)
	case n.value("maximumredeliveries", "maximumredeliverydelay") == "",
		strings.Contains(path, "repo"), strings.HasPrefix(path, "camelcomponent"):
		// Aggregation repositories and Camel components reuse these names.
		return nil
	}
	hasInitialDelay := n.value("initialredeliverydelay") != ""
	if product == "" && hasInitialDelay && (strings.Contains(path, "jms") || strings.Contains(path, "amq")) {
		product = model.ClassicClient
	}
	if product == "" && (names < 3 || r.kind == xmlFormat) {
		return nil
	}
	d := model.NewDeclaration(cmp.Or(product, model.UnknownProduct), r.place(n))
	d.BareProperties = r.kind != xmlFormat
	if d.Product == model.Camel && hasInitialDelay && r.kind != xmlFormat {
		d.Product = model.ClassicClient
	}
	return d
}
