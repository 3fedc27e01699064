package pod

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/shim"
)

const (
	toolContainer = "tool"
	shimContainer = "offstage-shim"
	shimVolume    = "offstage"
	shimDir       = "/offstage"
	// nonRootID is the user and group that distroless images call nonroot.
	nonRootID int64 = 65532
)

// template returns a pod of the tool, with no name, owner or attempt.
func (r *Runner) template(tool *v1alpha1.Tool) *corev1.Pod {
	spec := tool.Spec.Pod.DeepCopy()
	shimMount := corev1.VolumeMount{Name: shimVolume, MountPath: shimDir}
	// The init container asks for the same, which costs the pod nothing and satisfies any quota that the tool does.
	resources := corev1.ResourceRequirements{Requests: spec.Resources.Requests, Limits: spec.Resources.Limits}
	scheme, env := "http://", shimEnv()
	if certificate := r.options.Certificate; certificate != nil {
		scheme, env = "https://", append(env, corev1.EnvVar{Name: shim.EnvRoots, Value: string(certificate.Roots())})
	}
	// The kubelet fills in the variables.
	url := scheme + r.options.AdvertiseAddress + podPath("$(OFFSTAGE_NAMESPACE)", "$(OFFSTAGE_POD)")
	shimSecurity := restricted(corev1.SecurityContext{RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true)})

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: tool.Namespace,
			Labels: labels.Merge(spec.Labels, labels.Set{
				labelComponent:     componentToolPod,
				v1alpha1.LabelTool: labelValue(tool.Name),
			}),
			Annotations: labels.Merge(spec.Annotations, labels.Set{"kubectl.kubernetes.io/default-container": toolContainer}),
		},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			InitContainers: []corev1.Container{{
				Name:                     shimContainer,
				Image:                    r.options.ShimImage,
				Args:                     []string{"install", shimDir, corev1.TerminationMessagePathDefault},
				Resources:                resources,
				VolumeMounts:             []corev1.VolumeMount{shimMount},
				SecurityContext:          shimSecurity,
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			}},
			Containers: []corev1.Container{{
				Name:            toolContainer,
				Image:           spec.Image,
				ImagePullPolicy: spec.ImagePullPolicy,
				Command:         []string{path.Join(shimDir, shim.FileShim), "run", shimDir, url},
				Args:            slices.Concat(spec.Command, spec.Args),
				WorkingDir:      spec.WorkingDir,
				Env:             append(env, spec.Env...),
				EnvFrom:         spec.EnvFrom,
				Resources:       resources,
				VolumeMounts:    append(spec.VolumeMounts, shimMount),
				SecurityContext: restricted(spec.SecurityContext.SecurityContext),
			}},
			Volumes:                       volumes(spec.Volumes),
			TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
			ImagePullSecrets:              spec.ImagePullSecrets,
			ServiceAccountName:            string(spec.ServiceAccountName),
			EnableServiceLinks:            new(false),
			SecurityContext: &corev1.PodSecurityContext{
				FSGroup:            spec.SecurityContext.FSGroup,
				SupplementalGroups: spec.SecurityContext.SupplementalGroups,
			},
			NodeSelector:      spec.Scheduling.NodeSelector,
			Tolerations:       spec.Scheduling.Tolerations,
			PriorityClassName: spec.Scheduling.PriorityClassName,
			RuntimeClassName:  spec.Scheduling.RuntimeClassName,
			SchedulerName:     spec.Scheduling.SchedulerName,
		},
	}
	if spec.ServiceAccountName == "" {
		pod.Spec.AutomountServiceAccountToken = new(false)
	}
	if spec.Scheduling.NodeAffinity != nil {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: spec.Scheduling.NodeAffinity}
	}
	return pod
}

// shimEnv is what is known before the attempt is, and so can be used as $(NAME) in the command.
func shimEnv() []corev1.EnvVar {
	fromField := func(name, path string) corev1.EnvVar {
		field := &corev1.ObjectFieldSelector{FieldPath: path}
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: field}}
	}
	env := []corev1.EnvVar{
		fromField("OFFSTAGE_NAMESPACE", "metadata.namespace"),
		fromField("OFFSTAGE_POD", "metadata.name"),
	}
	paths := shim.Paths(shimDir)
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		env = append(env, corev1.EnvVar{Name: name, Value: paths[name]})
	}
	return env
}

func volumes(own []v1alpha1.PodVolume) []corev1.Volume {
	all := []corev1.Volume{{Name: shimVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	for _, volume := range own {
		all = append(all, corev1.Volume{Name: volume.Name, VolumeSource: corev1.VolumeSource{
			ConfigMap:             volume.ConfigMap,
			Secret:                volume.Secret,
			EmptyDir:              volume.EmptyDir,
			PersistentVolumeClaim: volume.PersistentVolumeClaim,
			Projected:             volume.Projected,
			CSI:                   volume.CSI,
		}})
	}
	return all
}

// restricted fills the unset fields so that they meet the restricted Pod Security Standard.
func restricted(security corev1.SecurityContext) *corev1.SecurityContext {
	// Most images name no user, and the kubelet would refuse to run them as root.
	if security.RunAsUser == nil && security.RunAsNonRoot == nil {
		security.RunAsUser = new(nonRootID)
		security.RunAsGroup = cmp.Or(security.RunAsGroup, new(nonRootID))
	}
	if security.RunAsNonRoot == nil {
		security.RunAsNonRoot = new(*security.RunAsUser != 0)
	}
	security.AllowPrivilegeEscalation = cmp.Or(security.AllowPrivilegeEscalation, security.Privileged, new(false))
	runtimeDefault := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	security.SeccompProfile = cmp.Or(security.SeccompProfile, runtimeDefault)
	security.Capabilities = cmp.Or(security.Capabilities, &corev1.Capabilities{})
	if security.Capabilities.Drop == nil {
		security.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
	return &security
}

// validate refuses what would clash with the shim. The API server checks the rest when a pod is created.
func validate(spec *v1alpha1.PodTool) error {
	root := field.NewPath("spec", "pod")
	if spec == nil {
		return field.Required(root, "")
	}
	var problems field.ErrorList
	refuse := func(clashes bool, at *field.Path, value, why string) {
		if clashes {
			problems = append(problems, field.Invalid(at, value, why))
		}
	}
	refuse(spec.Command[0] == "", root.Child("command").Index(0), "", "must name a program")
	for i, variable := range spec.Env {
		refuse(strings.HasPrefix(variable.Name, "OFFSTAGE_"), root.Child("env").Index(i).Child("name"), variable.Name,
			"names that start with OFFSTAGE_ are reserved")
	}
	for i, volume := range spec.Volumes {
		refuse(volume.Name == shimVolume, root.Child("volumes").Index(i).Child("name"), volume.Name, "the name is reserved")
	}
	for i, mount := range spec.VolumeMounts {
		at := root.Child("volumeMounts").Index(i)
		refuse(strings.HasPrefix(path.Join("/", mount.MountPath)+"/", shimDir+"/"), at.Child("mountPath"), mount.MountPath,
			shimDir+" is reserved")
		refuse(!slices.ContainsFunc(spec.Volumes, func(v v1alpha1.PodVolume) bool { return v.Name == mount.Name }),
			at.Child("name"), mount.Name, "no volume has this name")
	}
	refuseKeys := func(name string, entries map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			refuse(strings.HasPrefix(key, "offstage.dev/"), root.Child(name), key, "keys under offstage.dev/ are reserved")
		}
	}
	refuseKeys("labels", spec.Labels)
	refuseKeys("annotations", spec.Annotations)
	return problems.ToAggregate()
}
