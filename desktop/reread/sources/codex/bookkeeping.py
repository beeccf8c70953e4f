"""Lists the types of Codex's records that are not shown: settings, progress, and repeats of what is shown."""

from reread.sources.common.records import words

RECORDS = words(
    "world_state dynamic_tools_updated inter_agent_communication_metadata security_risk_score retained_context"
)
ITEMS = words("ghost_snapshot compaction compaction_summary context_compaction other")
# Items that each take a key, since users' notes may hang on one.
SETTING_ITEMS = words("additional_tools configuration_update compaction_trigger")
COMPLETED_ITEMS = words("ContextCompaction ExitedReviewMode FunctionCallOutput HookPrompt Sleep")
VOICE_ITEMS = words(
    "realtime_session_started realtime_session_closed bem_item_promoted turn_input_accepted session_input_saved"
)
EVENTS = words(
    # The session's state.
    "session_configured thread_settings_applied thread_goal_updated thread_queue_changed thread_name_updated",
    "shutdown_complete environment_connected environment_disconnected auth_recovery_started",
    "auth_recovery_completed mcp_startup_update mcp_startup_complete model_reroute model_verification",
    "turn_moderation_metadata safety_buffering deprecation_notice background_event stream_error",
    # The progress of a reply.
    "item_started raw_response_item raw_response_completed hook_started hook_completed turn_diff plan_update",
    "plan_delta agent_message_delta agent_message_content_delta agent_reasoning_delta reasoning_content_delta",
    "agent_reasoning_raw_content_delta reasoning_raw_content_delta agent_reasoning_section_break",
    "exited_review_mode undo_started",
    # The progress and approval of a call.
    "exec_command_begin exec_command_output_delta terminal_interaction patch_apply_begin patch_apply_updated",
    "mcp_tool_call_begin web_search_begin image_generation_begin dynamic_tool_call_request",
    "exec_approval_request apply_patch_approval_request request_permissions request_user_input",
    "elicitation_request elicitation_abandoned guardian_assessment",
    "collab_agent_spawn_begin collab_agent_interaction_begin collab_agent_interaction_end collab_waiting_begin",
    "collab_waiting_end collab_close_begin collab_close_end collab_resume_begin collab_resume_end",
    # The transport of a voice call.
    "realtime_conversation_started realtime_conversation_realtime realtime_conversation_closed",
    "realtime_conversation_sdp realtime_conversation_list_voices_response",
)
