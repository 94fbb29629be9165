package setup

// deploymentSpec is a Deployment's, as far as any patch fills it in.
type deploymentSpec struct {
	Template struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Containers []container `json:"containers"`
			Volumes    []volume    `json:"volumes,omitempty"`
		} `json:"spec"`
	} `json:"template"`
}

type container struct {
	Name         string        `json:"name"`
	Env          []envVar      `json:"env,omitempty"`
	VolumeMounts []volumeMount `json:"volumeMounts,omitempty"`
}

type envVar struct {
	Name      string     `json:"name"`
	Value     string     `json:"value,omitempty"`
	ValueFrom *envSource `json:"valueFrom,omitempty"`
	Directive string     `json:"$patch,omitempty"`
}

type envSource struct {
	SecretKeyRef secretKey `json:"secretKeyRef"`
}

type secretKey struct {
	Name     string `json:"name"`
	Key      string `json:"key"`
	Optional bool   `json:"optional,omitempty"`
}

type volumeMount struct {
	MountPath string `json:"mountPath"`
	Name      string `json:"name,omitempty"`
	SubPath   string `json:"subPath,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
	Directive string `json:"$patch,omitempty"`
}

type volume struct {
	Name        string        `json:"name"`
	DownwardAPI *downwardAPI  `json:"downwardAPI,omitempty"`
	Secret      *secretVolume `json:"secret,omitempty"`
	Directive   string        `json:"$patch,omitempty"`
}

type secretVolume struct {
	SecretName string       `json:"secretName"`
	Items      []secretFile `json:"items"`
	Optional   bool         `json:"optional,omitempty"`
}

type secretFile struct {
	Key  string `json:"key"`
	Path string `json:"path"`
}

type downwardAPI struct {
	Items []downwardFile `json:"items"`
}

type downwardFile struct {
	Path     string `json:"path"`
	FieldRef struct {
		FieldPath string `json:"fieldPath"`
	} `json:"fieldRef"`
}
