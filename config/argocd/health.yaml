# Health checks for Chandler's kinds, as a patch of Argo CD's settings. See docs/guides/gitops.md.
#
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file health.yaml
#
# Each kind has a key of its own, since a wildcard would replace your `resource.customizations`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.chandler.dev_Platform: &health |
    ---@alias Health "Healthy"|"Progressing"|"Suspended"|"Degraded"

    --- Why an object may not be ready although nothing is wrong. Any other reason is a fault.
    ---@type table<string, Health>
    local reasons = {
      Progressing = "Progressing",
      RollingOut = "Progressing",
      DependencyNotReady = "Progressing",
      HandingOver = "Progressing",
      RolloutWaiting = "Suspended",
      RolloutPaused = "Suspended",
      DeletionHeld = "Suspended",
      UpgradeHeld = "Suspended",
      HandoverHeld = "Suspended",
      RenameHeld = "Suspended",
      Suspended = "Suspended",
    }

    ---@type table<string, {status: string, reason: string, message: string}>
    local conditions = {}
    if obj.status ~= nil and obj.status.observedGeneration == obj.metadata.generation then
      for _, condition in ipairs(obj.status.conditions or {}) do
        conditions[condition.type] = condition
      end
    end

    local ready, synced = conditions.Ready, conditions.SecretsSynced
    if ready == nil then
      return { status = "Progressing", message = "Chandler has not seen this generation yet" }
    end
    if ready.status ~= "True" then
      return { status = reasons[ready.reason] or "Degraded", message = ready.reason .. ": " .. ready.message }
    end
    if ready.reason == "Suspended" then
      return { status = "Suspended", message = ready.message }
    end
    -- A source Secret may come in a later sync wave than its namespace, so it must not hold that up.
    if synced ~= nil and synced.status == "False" then
      return { status = "Healthy", message = synced.reason .. ": " .. synced.message }
    end
    return { status = "Healthy", message = ready.message }
  resource.customizations.health.chandler.dev_WorkloadCluster: *health
  resource.customizations.health.chandler.dev_ManagedNamespace: *health
  resource.customizations.health.chandler.dev_OptionalService: *health
  resource.customizations.health.chandler.dev_ClusterSecretRefresh: *health
  resource.customizations.health.chandler.dev_NamespaceClass: *health
  resource.customizations.health.chandler.dev_NamespaceRequest: *health
