# Teaches Argo CD the health of the kinds that Stockman serves:
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/argocd-cm.yaml
data:
  resource.customizations.health.stockman.dev_Cluster: &health |
    local status, spec = obj.status or {}, obj.spec or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      local generation = condition.observedGeneration or status.observedGeneration
      if generation == nil or generation == obj.metadata.generation then
        conditions[condition.type] = condition
      end
    end
    local function is(name, value)
      return conditions[name] ~= nil and conditions[name].status == value
    end
    local function health(state, name)
      return {status = state, message = (conditions[name] or {}).message or ""}
    end

    if obj.kind == "Operation" then
      local ends = {Succeeded = "Healthy", Failed = "Degraded", Cancelled = "Degraded"}
      return {status = ends[status.phase or ""] or "Progressing", message = status.message or ""}
    end
    local summary = "Ready"
    if obj.apiVersion == "cluster.x-k8s.io/v1beta2" then
      summary = "Available"
    end
    local failure = status.failureMessage or ((status.deprecated or {}).v1beta1 or {}).failureMessage
    if is("Synced", "False") and conditions.Synced.reason ~= "ReconcilePaused" then
      return health("Degraded", "Synced")
    elseif spec.paused or is("Paused", "True") or is("Synced", "False") then
      return {status = "Suspended", message = "It is paused."}
    elseif failure ~= nil then
      return {status = "Degraded", message = failure}
    elseif is("Stalled", "True") then
      return health("Degraded", "Stalled")
    elseif is(summary, "True") then
      return health("Healthy", summary)
    end
    return health("Progressing", summary)
  resource.customizations.health.stockman.dev_Machine: *health
  resource.customizations.health.stockman.dev_TemplatedCluster: *health
  resource.customizations.health.stockman.dev_Addon: *health
  resource.customizations.health.stockman.dev_Grant: *health
  resource.customizations.health.stockman.dev_FleetUpgrade: *health
  resource.customizations.health.stockman.dev_Operation: *health
  resource.customizations.health.rke.cattle.io_RKEControlPlane: *health
  resource.customizations.health.provisioning.cattle.io_Cluster: *health
  resource.customizations.health.cluster.x-k8s.io_Cluster: *health
  resource.customizations.health.rancher.rancher2.m.contrib.crossplane.io_Cluster: *health
  resource.customizations.health.rancher.rancher2.m.contrib.crossplane.io_CloudCredential: *health
  resource.customizations.health.clusters.verrazzano.io_VerrazzanoManagedCluster: |
    local status, ready = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        ready = condition
      end
    end
    local argo = status.argoCDRegistration or {}
    if status.state == "Inactive" then
      return {status = "Degraded", message = "Its agent has not connected since " .. (status.lastAgentConnectTime or "") .. "."}
    elseif status.state == "Failed" then
      return {status = "Degraded", message = (status.rancherRegistration or {}).message or ""}
    elseif argo.status == "Failed" then
      return {status = "Degraded", message = argo.message or ""}
    elseif ready.status == "True" and (status.state == "Active" or status.state == "Provisioned") then
      return {status = "Healthy", message = ""}
    end
    return {status = "Progressing", message = ready.message or ""}

  resource.customizations.ignoreDifferences.clusters.verrazzano.io_VerrazzanoManagedCluster: |
    jsonPointers: [/spec/serviceAccount, /spec/managedClusterManifestSecret]
  resource.customizations.ignoreDifferences.cluster.x-k8s.io_Cluster: &endpoint |
    jsonPointers: [/spec/controlPlaneEndpoint]
  resource.customizations.ignoreDifferences.rke.cattle.io_RKEControlPlane: *endpoint
  resource.customizations.ignoreDifferences.rancher.rancher2.m.contrib.crossplane.io_Cluster: &filled |
    managedFieldsManagers: [stockman-fill]
  resource.customizations.ignoreDifferences.rancher.rancher2.m.contrib.crossplane.io_CloudCredential: *filled
