package rig

import (
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"redeliver/broker/artemis"
)

// User is a broker account.
type User struct {
	Name, Password string
	// Rights maps a queue name, or a Classic wildcard that ends in ">", to what the user may do there.
	Rights map[string]Right
	// Asks gives the rights on Artemis that redeliver prints when it lacks them.
	Asks bool
}

// Right is a set of permissions.
type Right int

const (
	Read   Right = 1 << iota // consume and browse
	Write                    // send
	Create                   // create and delete; Classic calls it admin
	All    = Read | Write | Create
)

var artemisPermissions = map[Right][]string{
	Read:   {"consume", "browse"},
	Write:  {"send"},
	Create: {"createAddress", "deleteAddress", "createDurableQueue", "deleteDurableQueue", "createNonDurableQueue", "deleteNonDurableQueue"},
}

// adminRole is the role that deploy/artemis/broker.xml allows everything. Any other user's role is their name.
const adminRole = "amq"

// WithUsers turns authentication and authorization on. AdminUser exists beside these users.
func WithUsers(users ...User) BrokerOption {
	return func(o *brokerOptions) {
		o.users = append([]User{{Name: AdminUser, Password: AdminPassword, Rights: map[string]Right{">": All}}}, users...)
		edit(func(kind Kind, xml string) string {
			if kind == Artemis {
				return artemisSecurity(xml, o.users)
			}
			return classicSecurity(xml, o.users)
		})(o)
	}
}

func (u User) role() string {
	if u.Name == AdminUser {
		return adminRole
	}
	return u.Name
}

func patterns(users []User) []string {
	all := map[string]Right{}
	for _, user := range users {
		maps.Copy(all, user.Rights)
	}
	return slices.Sorted(maps.Keys(all))
}

// roles lists who has a right on a pattern, by that pattern or a wider one: Artemis reads only the closest match.
func roles(users []User, pattern string, right Right) string {
	var names []string
	for _, user := range users {
		for granted, rights := range user.Rights {
			prefix, wild := strings.CutSuffix(granted, ">")
			if rights&right != 0 && (granted == pattern || wild && strings.HasPrefix(pattern, prefix)) {
				names = append(names, user.role())
				break
			}
		}
	}
	return strings.Join(names, ",")
}

func classicSecurity(xml string, users []User) string {
	// Groups are a principal class of the JDK's, so that the broker needs no JAAS module.
	const group = "com.sun.security.auth.UserPrincipal"
	var passwords, groups, entries strings.Builder
	for _, user := range users {
		fmt.Fprintf(&passwords, `<entry key="%s" value="%s"/>`, user.Name, html.EscapeString(user.Password))
		fmt.Fprintf(&groups, `<entry key="%s"><set><bean class="%s"><constructor-arg value="%s"/></bean></set></entry>`, user.Name, group, user.role())
	}
	allow := func(kind, pattern, read, write, admin string) {
		fmt.Fprintf(&entries, `<authorizationEntry groupClass="%s" %s="%s" read="%s" write="%s" admin="%s"/>`, group, kind, pattern, read, write, admin)
	}
	for _, pattern := range patterns(users) {
		allow("queue", pattern, roles(users, pattern, Read), roles(users, pattern, Write), roles(users, pattern, Create))
	}
	allow("topic", ">", adminRole, adminRole, adminRole)
	allow("topic", "ActiveMQ.Advisory.>", "*", "*", "*")
	return addPlugin(xml, `<bean xmlns="http://www.springframework.org/schema/beans" class="org.apache.activemq.security.SimpleAuthenticationPlugin">
			<property name="userPasswords"><map>`+passwords.String()+`</map></property>
			<property name="userGroups"><map>`+groups.String()+`</map></property>
		</bean>
		<authorizationPlugin><map><authorizationMap><authorizationEntries>`+entries.String()+`</authorizationEntries></authorizationMap></map></authorizationPlugin>`)
}

func artemisSecurity(xml string, users []User) string {
	var settings strings.Builder
	for _, pattern := range patterns(users) {
		fmt.Fprintf(&settings, `<security-setting match="%s"><permission type="manage" roles="amq"/>`, strings.Replace(pattern, ">", "#", 1))
		for right, permissions := range artemisPermissions {
			for _, permission := range permissions {
				fmt.Fprintf(&settings, `<permission type="%s" roles="%s"/>`, permission, roles(users, pattern, right))
			}
		}
		settings.WriteString("</security-setting>")
	}
	askers := adminRole
	for _, user := range users {
		if user.Asks {
			askers += "," + user.role()
		}
	}
	settings.WriteString(strings.ReplaceAll(artemis.RightsToAsk, "amq,redeliver", askers))
	return insertBefore(insertBefore(xml, "</security-settings>", settings.String()), "</core>", "<uuid-namespace>uuid</uuid-namespace>")
}

func artemisAccounts(users []User) (accounts []string) {
	for _, user := range users {
		accounts = append(accounts, user.Name+":"+user.Password+":"+user.role())
	}
	return accounts
}
