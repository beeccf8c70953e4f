"""Lists the types of Claude Code's lines that show nothing. A type that is neither read nor listed here is unknown."""

from reread.sources.common.records import words

QUIET_LINES = words("""
    agent-color agent-name agent-setting api-request api-request-blob api-request-route api-request-shape
    artifact-autoreact-ledger artifact-comment-monitor atis-latch attribution-snapshot bridge-session
    call-started content-replacement continued-in curious-sprout data-flow-incomplete data-flow-records
    dev-mods ended-by-model file-history-delta file-history-snapshot fork-context-ref fork-request frame-link
    history-suppression hybrid-organization isolation-latch launched marble-origami-commit
    marble-origami-snapshot memory-mode mode permission-mode pr-link progress relocated result session-owner
    speculation-accept started tag task-summary tools-used
""")
QUIET_SYSTEM_LINES = words("""
    agents_killed api_metrics bridge_state file_snapshot init memory_recall memory_saved microcompact_boundary
    session_start stop_hook_summary subagent_file_changes thinking turn_duration
""")
# Context that Claude Code gives the model, and does not show as part of the conversation.
QUIET_ATTACHMENTS = words("""
    account_memory_recall advisor_stripped advisor_tool agent_ask_notice agent_listing_delta agent_mention
    already_read_file artifact_opening_prefetch async_hook_response async_hook_response_batch
    at_mention_reference attention_budget auto_mode auto_mode_exit bash_output_audience_note batching_reminder
    batching_reminder_sent budget_usd claude_app_notice command_permissions compact_file_reference
    compaction_reminder companion_intro context_efficiency context_sections coordinator_context
    cowork_memory_context credential_org critical_system_reminder current_session_memory date date_change
    deferred_tools_delta deferred_tools_record diagnostics directory dynamic_skill edited_image_file
    edited_text_file elapsed_time_reminder environment file first_week fork_briefing goal_status goals
    hook_additional_context hook_cancelled hook_deferred_tool hook_permission_decision hook_plugin_listing
    hook_success inlined_image_paths instruction_files_not_loaded instructions invoked_skills language
    linked_plugin_tools_note mcp_dropped_tools_delta mcp_instructions_delta mcp_resource memory_update
    message_pdf_reads model nested_memory opened_file_in_ide output_limit_note output_style
    output_style_instructions output_token_usage pdf_reference peer_mention plan_file_reference plan_mode
    plan_mode_exit plan_mode_reentry prefix_delta proactivity project_doc_reads projects_thread_ask
    prompt_as_file prompt_render_point prompt_snapshot read_truncation_notice relevant_memories
    remote_session_change repl_mcp_needs_auth repl_mcp_servers sandbox_instructions secondary_reminder
    secondary_reminder_sent selected_lines_in_diff selected_lines_in_ide session_context session_cron_carry
    session_settings silent_turn_reminder skill_discovery skill_listing skill_mention structured_output
    task_reminder task_status team_context teammate_shutdown_batch thinking_drop thinking_stripped thread_state
    todo todo_reminder token_usage tool_host_result_lines tool_hosts_correction tool_hosts_notice
    tool_offer_record tool_results_cut tool_search_usage_reminder total_tokens_reminder ultra_effort_enter
    ultra_effort_exit ultrathink_effort unknown_command_fallback verify_plan_reminder whole_texts_withdrawn
    widget_context_hint withheld_memory workflow_keyword_request workflow_size_guideline_change
""")
