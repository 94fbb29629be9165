package config

// Issuer is one entry of auth.oidc.
type Issuer struct {
	// Name comes before the subject in its users' names.
	Name     string
	URL      string
	Audience string
}

func (l *loader) issuer(v value) error {
	var issuer Issuer
	err := fields{
		"name":     scalar(&issuer.Name, word),
		"issuer":   scalar(&issuer.URL, parseIssuer),
		"audience": scalar(&issuer.Audience, word),
	}.decode(v)
	if err == nil && (issuer.Name == "" || issuer.URL == "" || issuer.Audience == "") {
		return v.errorf("an issuer needs name, issuer and audience")
	}
	l.cfg.Auth.OIDC = append(l.cfg.Auth.OIDC, issuer)
	return err
}
