<?php

// Installs the site in the folder that is named, and prints its administrator's api_key.

define('WP_INSTALLING', true);
require $argv[1] . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

$admin = wp_install('Test site', 'admin', 'admin@example.com', false, '', wp_generate_password());
// Far from UTC, so that a local time which is taken for UTC fails a test.
update_option('timezone_string', 'Pacific/Auckland');
update_option('permalink_structure', getenv('WORDPRESS_PERMALINKS') ?: '');
delete_option('rewrite_rules');
[$password] = WP_Application_Passwords::create_new_application_password(
    $admin['user_id'],
    ['name' => 'tests']
);
echo "admin:$password";
